from django.urls import include, path

from studio.admin import connections_pages, home
from studio.api import api
from studio.ops.retention.views import retention

handler500 = "studio.core.pages.failures.server_error"

urlpatterns = [
    path("api/v1/", api.urls),
    path("", home.home, name="home"),
    path("", include("studio.accounts.urls")),
    path("", include("studio.admin.urls")),
    path("", include(connections_pages)),
    path("retention", retention, name="retention"),
    path("", include("studio.trying.urls")),
    path("", include("studio.editor.urls")),
    path("", include("documents.urls")),
    path("", include("tables.urls")),
    path("", include("runs.tools.urls")),
    path("", include("runs.urls")),
    path("", include("runs.triggers.pages")),
    path("", include("runs.notifications.pages")),
    path("", include("runs.exceptions.urls")),
    path("", include("studio.catalog.pages")),
]

from django.urls import include, path

from studio.admin import connections_pages
from studio.api import api
from studio.ops import health

urlpatterns = [
    path("healthz", health.healthz, name="healthz"),
    path("api/v1/", api.urls),
    path("accounts/", include("allauth.urls")),
    path("", include(connections_pages)),
]

from django.urls import path

from studio.editor import editing, launching, pages

# A slug never starts with an underscore.
urlpatterns = [
    path("cases", pages.cases, name="cases"),
    path("cases/_new", pages.new, name="case_new"),
    path("cases/_import", pages.import_file, name="case_import"),
    path("cases/<slug:slug>", editing.case, name="case"),
    path("cases/<slug:slug>/forecast", editing.forecast_panel, name="case_forecast"),
    path("cases/<slug:slug>/match-rate", editing.match_rate_panel, name="case_match_rate"),
    path("cases/<slug:slug>/launch", launching.launch_page, name="case_launch"),
    path("cases/<slug:slug>/publish", pages.publishing, name="case_publish"),
    path("cases/<slug:slug>/settings", pages.settings, name="case_settings"),
    path("cases/<slug:slug>/duplicate", pages.duplicate, name="case_duplicate"),
    path("cases/<slug:slug>/archive", pages.archive, name="case_archive"),
    path("cases/<slug:slug>/export", pages.export, name="case_export"),
    path("cases/<slug:slug>/history", pages.history, name="case_history"),
    path("cases/<slug:slug>/history/<int:number>", pages.revision, name="case_revision"),
    path("cases/<slug:slug>/history/<int:number>/export", pages.export, name="case_export"),
    path("cases/<slug:slug>/history/<int:number>/restore", pages.restore, name="case_restore"),
]

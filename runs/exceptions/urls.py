from django.urls import include, path

from runs.exceptions.pages import queue, records, sign_off

of_a_match = [
    path("bulk", queue.bulk, name="workbench_bulk"),
    path("matched", records.groups, name="workbench_groups"),
    path("matched/<source>.csv", records.export, {"state": "matched"}, name="workbench_matched_csv"),
    path("reopen", records.reopen, name="workbench_reopen"),
    path("excluded", records.excluded, name="workbench_excluded"),
    path("excluded/<source>.csv", records.export, {"state": "excluded"}, name="workbench_excluded_csv"),
    path("decisions", records.decisions, name="workbench_decisions"),
    path("decisions/<int:number>/undo", records.undo, name="workbench_undo"),
    path("sign-off", sign_off.sign_off, name="workbench_sign_off"),
    path("report.xlsx", sign_off.report, name="workbench_report"),
]

urlpatterns = [
    path("runs/<run_id>/matches/<name>", queue.workbench, name="workbench"),
    path("runs/<run_id>/matches/<name>/", include(of_a_match)),
]

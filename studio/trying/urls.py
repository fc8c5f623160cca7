from django.urls import path

from studio.trying import pages, stepping

urlpatterns = [
    path("cases/_from-files", pages.from_files, name="case_from_files"),
    path("cases/<slug:slug>/step-through", stepping.start, name="case_step_through"),
    path("cases/<slug:slug>/examples", pages.case_examples, name="case_examples"),
    path("cases/<slug:slug>/examples/required", pages.require_rehearsal, name="case_require_rehearsal"),
    path("cases/<slug:slug>/examples/<int:number>", pages.example, name="example"),
    path("cases/<slug:slug>/examples/<int:number>/delete", pages.delete_example, name="example_delete"),
    path("cases/<slug:slug>/examples/rehearsals/<int:number>", pages.rehearsal, name="rehearsal"),
    path("cases/<slug:slug>/examples/rehearsals/<int:number>/cancel", pages.cancel_rehearsal, name="rehearsal_cancel"),
    path("runs/<run_id>/turn", stepping.turn_page, name="run_turn"),
    path("runs/<run_id>/turn/ready", stepping.turn_ready, name="run_turn_ready"),
    path("runs/<run_id>/keep", pages.keep, name="run_keep"),
]

from django.urls import path

from runs.pages import run, run_list, step

urlpatterns = [
    path("runs", run_list.run_list, name="runs"),
    path("runs/<run_id>", run.run_page, name="run"),
    path("runs/<run_id>/updates", run.run_updates, name="run_updates"),
    path("runs/<run_id>/writes", run.run_writes, name="run_writes"),
    path("runs/<run_id>/cancel", run.run_cancel, name="run_cancel"),
    path("runs/<run_id>/resume", run.run_resume, name="run_resume"),
    path("runs/<run_id>/continue", run.run_continue, name="run_continue"),
    path("runs/<run_id>/steps/<int:number>", step.step_page, name="run_step"),
    path("runs/<run_id>/steps/<int:number>/result", step.step_result, name="run_step_result"),
    path("runs/<run_id>/steps/<int:number>/prompt", step.prompt_page, name="run_prompt"),
]

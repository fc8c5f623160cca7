from django.urls import path

from runs.pages import inbox, review, review_edit, run, run_list, step

urlpatterns = [
    path("inbox", review.inbox, name="inbox"),
    path("inbox/count", inbox.inbox_count, name="inbox_count"),
    path("inbox/updates", inbox.inbox_updates, name="inbox_updates"),
    path("reviews/<review_id>", review.review_page, name="review"),
    path("reviews/<review_id>/edit", review_edit.review_edit, name="review_edit"),
    path("reviews/<review_id>/assign", review.review_assign, name="review_assign"),
    path("reviews/<review_id>/comments", review.review_comment, name="review_comment"),
    path("reviews/<review_id>/cancel", review.review_cancel, name="review_cancel"),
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

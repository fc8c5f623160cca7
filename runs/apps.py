from django.apps import AppConfig
from django.db.models.signals import post_save


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from documents.events import on_read
        from runs.models.tallies import start_tally
        from runs.triggers.causes import document_arrived

        on_read(document_arrived)
        post_save.connect(start_tally, sender="orgs.Org")

from django.apps import AppConfig


class StudioConfig(AppConfig):
    name = "studio"

    def ready(self) -> None:
        import studio.celery  # noqa: F401  (makes it the app that every thread sends through)

import gc
import os
import sys


def main() -> None:
    # Imports make many lasting objects, and looking among them for garbage took a tenth of start-up.
    gc.set_threshold(50_000)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studio.settings")
    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)

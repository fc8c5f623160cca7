"""What the fork server loads once, so that a hundred workers do not each spend seconds on imports."""

import gc
import importlib
import multiprocessing
import os

import django
from django.core.management import call_command

from runs.llm import client

django.setup()
for module in ("studio.urls", "studio.management.commands.worker", "runs.engine.advance", "celery.worker.worker"):
    importlib.import_module(module)
client.warm_up()
gc.freeze()


def manage(log, *arguments):
    with open(log, "a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    call_command(*arguments)
    # A fork skips the exit handlers that would end these.
    for child in multiprocessing.active_children():
        child.kill()

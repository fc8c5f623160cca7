from typing import Any

from studio.accounts.commands import OperatorCommand
from studio.ops.identity import adopt_keys


class Command(OperatorCommand):
    help = "Make the keys of this process the installation's, after changing the secret key or losing a key."
    needs_the_keys = False
    requires_system_checks = []

    def run(self, options: dict[str, Any]) -> str:
        adopt_keys()
        return (
            "These are now the installation's keys. A new secret key signs everybody out. "
            "Whatever a lost encryption key protected must be entered again: `rotate_key` counts it."
        )

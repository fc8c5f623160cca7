from typing import Any

from django.conf import settings

from studio.accounts.commands import OperatorCommand
from studio.core.orgs.rotation import Rotation, add_key


class Command(OperatorCommand):
    help = "Encrypt every stored key and secret anew. It is safe while the studio runs, and safe to interrupt."
    requires_system_checks = []

    def run(self, options: dict[str, Any]) -> str:
        if settings.ENCRYPTION_KEYS:
            newest, older = "the first key of STUDIO_ENCRYPTION_KEYS", "the other keys"
        else:
            add_key()
            newest, older = f"a new key, the first line of {settings.ENCRYPTION_KEY_FILE}", "the other lines"
        rotation = Rotation()
        rotation.run()
        lines = [f"{place}: {count:,}" for place, count in rotation.moved.items()]
        lines += [f"{place}: {count:,} that no key opens, left as is" for place, count in rotation.unreadable.items()]
        lines.append(f"Encrypted {rotation.moved.total():,} in all with {newest}.")
        return "\n".join([*lines, f"Remove {older} once no backup that you keep needs them."])

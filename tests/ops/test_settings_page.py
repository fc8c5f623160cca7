import re
from pathlib import Path

from django.core.management import get_commands

CHECKOUT = Path(__file__).parents[2]


def test_every_variable_and_command_is_documented():
    variables = re.findall(
        r'"((?:STUDIO|DATABASE|CELERY)_[A-Z0-9_]+)"', (CHECKOUT / "studio" / "settings.py").read_text()
    )
    commands = [name for name, app in get_commands().items() if app == "studio"]
    documented = set(re.findall(r"`(\w+)", (CHECKOUT / "docs" / "settings.md").read_text()))
    assert {"DATABASE_URL", "serve"} <= {*variables, *commands} <= documented

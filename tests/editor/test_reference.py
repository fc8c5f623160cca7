import json
import re

from django.conf import settings

from studio.core.content.schema import AgentContent, Workflow
from studio.editor.steps import MODELS

REFERENCE = (settings.BASE_DIR / "docs/content.md").read_text()


def test_the_reference_names_every_field():
    fields = {name for model in (AgentContent, Workflow, *MODELS.values()) for name in model.model_fields}
    assert [name for name in sorted(fields | MODELS.keys()) if f"`{name}`" not in REFERENCE] == []


def test_its_examples_can_be_published(lab):
    lab.findings()
    for number, example in enumerate(re.findall(r"```json\n(.*?)```", REFERENCE, re.DOTALL)):
        lab.publish(f"example-{number}", json.loads(example))
    assert lab.org.cases.filter(published__isnull=False).count() == 2

"""The manual's examples work, and its links lead somewhere."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from studio.core.content.schema import parse_content
from tests.model_server import call, complete

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_examples_of_content_are_valid():
    examples = [json.loads(text) for page in PAGES for text in blocks(page, "json") if text.startswith("{")]
    contents = [each for each in examples if "type" not in each and {"objective", "steps"} & each.keys()]
    steps = [{"steps": [each]} for each in examples if {"type", "name"} <= each.keys()]
    assert len([parse_content(each) for each in contents + steps]) >= 3


@pytest.mark.django_db(transaction=True)
def test_the_api_walk_runs_as_written(live_server, api, admin, model_server, drain, tmp_path):
    model_server.script(call("log_finding", rows=[{"invoice": "INV-2", "amount": "75.50"}]), complete())
    variables = f"KEY={api(admin).key} STUDIO={live_server.url} MODEL_URL={model_server.url}\n"
    script = variables + blocks(ROOT / "docs" / "api.md", "sh")[1]
    with subprocess.Popen(["bash", "-ec", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as shell:
        while True:
            drain()
            try:
                printed, _ = shell.communicate(timeout=0.2)
                break
            except subprocess.TimeoutExpired:
                continue
    assert shell.returncode == 0, printed
    assert '"invoice": "INV-2", "amount": "75.5' in printed

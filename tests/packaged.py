"""The studio as it is installed, with nothing of the checkout and no development package in reach."""

import os
import re
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import httpx

from tests.served import Served

CHECKOUT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


def wheel(folder):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return str(next(folder.glob("*.whl")))


def git_url(folder):
    """Of a repository that holds the checkout as it is now, committed or not."""
    git = ["git", "--git-dir", folder / "studio.git", "--work-tree", CHECKOUT]
    run("git", "init", "--bare", folder / "studio.git")
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=CI", "-c", "user.email=ci@localhost", "commit", "--no-gpg-sign", "-m", "As checked out")
    return f"git+{(folder / 'studio.git').as_uri()}"


def install(source, home):
    """The locked dependencies are linked from this environment, which spares resolving and compiling them again."""
    venv.create(home, symlinks=True)
    [packages] = home.glob("lib/*/site-packages")
    locked = set(re.findall(r"^([\w.-]+)==", (CHECKOUT / "requirements.txt").read_text(), re.MULTILINE))
    for each in metadata.distributions():
        if re.sub(r"[-_.]+", "-", each.name).lower() in locked:
            for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
                if not (packages / top).exists():
                    (packages / top).symlink_to(each.locate_file(top))
    run(*PIP, "--python", home / "bin" / "python", "install", "--no-deps", source)
    run(*PIP, "--python", home / "bin" / "python", "check")
    return home / "bin" / "process-studio"


def use(command, folder):
    studio = Served(folder, command=[command])
    ours = ("STUDIO_", "DJANGO_", "DATABASE_URL", "CELERY_", "PYTHONPATH")
    studio.environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    folder.mkdir()
    try:
        admin = studio.start().client()
        setup = httpx.get(re.search(r"http\S+/setup/\S+", studio.log.read_text())[0]).raise_for_status()
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', setup.text)
        assert assets
        for asset in assets:
            httpx.get(studio.url + asset).raise_for_status()
        paused = admin.settled(admin.post("/catalog/three-way-match/run", {}))
        [review] = admin.get("/reviews", run=paused["id"])["items"]
        admin.post(f"/reviews/{review['id']}/answer", {"decision": "approve"})
        ended = admin.settled(paused)
        assert ended["status"] == "completed", ended
        assert (folder / "data" / "studio.sqlite3").exists()
    finally:
        studio.kill()


def check(source_in):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        use(install(source_in(folder), folder / "environment"), folder / "empty")
    return f"{source_in.__name__}: installed, served, and finished a catalog run"


if __name__ == "__main__":
    with ThreadPoolExecutor() as both:
        print(*both.map(check, (wheel, git_url)), sep="\n")

import functools
from pathlib import Path

import hypothesis
import pytest
from django.test import Client

from studio.core.jobs.dispatch import advance
from studio.core.jobs.sweeper import owed
from studio.core.orgs.models import Member, Org, User
from tests.api_client import Api
from tests.lab import Lab
from tests.model_server import ModelServer
from tests.outside_server import OutsideServer

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    folder = Path(__file__).resolve().parents[2] / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("The outside sample files are not beside this checkout.")
    return folder


def join(org, role, email=None):
    user = User.objects.create(email=email or f"{role}@{org.slug}.example")
    return Member.objects.create(org=org, user=user, role=role)


@pytest.fixture
def org(db):
    return Org.objects.create(slug="acme", name="Acme")


@pytest.fixture
def admin(org):
    return join(org, "admin")


@pytest.fixture
def owner(org):
    return join(org, "owner")


@pytest.fixture
def reviewer(org):
    return join(org, "reviewer")


@pytest.fixture
def auditor(org):
    return join(org, "auditor")


@pytest.fixture
def outsider(db):
    return join(Org.objects.create(slug="other", name="Other"), "admin")


@pytest.fixture
def api():
    """`api(owner).post("/runs", {...})`"""
    return functools.cache(Api)


@pytest.fixture
def signed_in():
    """`signed_in(owner).get("/runs")`"""

    @functools.cache
    def client_of(member):
        client = Client()
        client.force_login(member.user)
        return client

    return client_of


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def outside(settings):
    """Another system, which tools are allowed to reach."""
    with OutsideServer() as server:
        settings.ALLOWED_PRIVATE_HOSTS = [*settings.ALLOWED_PRIVATE_HOSTS, server.host]
        yield server


def drain_jobs():
    for _ in range(2000):
        jobs = owed()
        if not jobs:
            return
        for model, pk, _lane in jobs:
            advance(model, pk, reraise=True)
    raise AssertionError("Jobs keep coming due.")


@pytest.fixture
def drain():
    """Stands in for the worker: advances every due job in this thread until none is left."""
    return drain_jobs


@pytest.fixture
def lab(org, owner, reviewer, api, model_server, drain):
    lab = Lab(org, api(owner), api(reviewer), model_server, drain)
    lab.connect()
    return lab

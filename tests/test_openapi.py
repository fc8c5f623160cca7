"""Schemathesis finds no server error, and no answer that differs from the OpenAPI schema."""

import json
import os
import socket

import hypothesis
import pytest
import schemathesis
from django.core import signals
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from studio.api import api as ninja_api
from tests.everything import filled, furnish

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))


@pytest.fixture
def values(lab, api, admin):
    return furnish(lab, api(admin))


@pytest.fixture
def schema(values):
    loaded = schemathesis.openapi.from_dict(ninja_api.get_openapi_schema())
    loaded.app = get_wsgi_application()
    # As Django's own test client does: the test's transaction must outlive each request.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield loaded
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def no_network(*_, **__):
    raise socket.gaierror("An invented address must never be reached.")


def test_every_operation_keeps_to_its_schema(schema, values, api, admin, monkeypatch):
    headers = {"Authorization": f"Bearer {api(admin).key}"}
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    faults = []

    def fuzz(operation):
        route = operation.path.translate(str.maketrans("{}", "<>"))
        parts = zip(route.split("/"), filled(route, values).split("/"), strict=True)
        real = {name.strip("<>"): value for name, value in parts if name.startswith("<")}

        @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate])
        @hypothesis.given(operation.as_strategy(**({"path_parameters": real} if real else {})))
        def check(case):
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

        check()

    for operation in (each.ok() for each in schema.get_all_operations()):
        # Installing the catalog takes no input, and seconds.
        if "/catalog/" not in operation.path and "/hooks/" not in operation.path:
            try:
                fuzz(operation)
            except (Exception, BaseExceptionGroup) as error:
                faults.append(f"{operation.label}: {error}"[:1500])
    assert not faults, "\n\n".join(faults)


def test_no_two_shapes_share_a_name():
    """The schema keys its components by class name, so one would silently describe the other."""
    described = {}
    for _, router in ninja_api._routers:
        for operation in (each for view in router.path_operations.values() for each in view.operations):
            models = [*operation.models, *operation.response_models.values()]
            for model in (each for each in models if hasattr(each, "model_json_schema")):
                for name, shape in model.model_json_schema().get("$defs", {}).items():
                    described.setdefault(name, set()).add(json.dumps(shape, sort_keys=True))
    assert len(described) > 100
    assert {name: shapes for name, shapes in described.items() if len(shapes) > 1} == {}

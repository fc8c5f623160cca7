import pytest


@pytest.fixture
def attempt(api, owner):
    """Calls a tool as “Try it” does, and gives (outcome, result)."""

    def try_tool(name, /, **arguments):
        tried = api(owner).post(f"/actions/{name}/try", {"arguments": arguments, "confirmed": True})
        return tried["outcome"], tried["result"]

    return try_tool


@pytest.fixture
def define(api, owner, outside):
    """Defines an HTTP tool on the outside server, by default as `erp`."""

    def define_tool(method="GET", path="/orders", status=201, **more):
        url = path if "://" in path else outside.url + path
        body = {"name": "erp", "description": "Orders.", "kind": "http", "method": method, "url": url}
        return api(owner).post("/actions", body | more, status)

    return define_tool

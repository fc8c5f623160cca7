from tests.html_forms import fields_of


def submit(client, path, **changes):
    return client.post(path, fields_of(client.get(path).text) | changes)


def test_table_and_case_tools_are_made_in_forms(lab, owner, signed_in):
    lab.owner.post("/tables", {"name": "holds", "columns": [{"name": "ref", "type": "text"}]})
    lab.publish("check", {"objective": "Check it."})
    client, new = signed_in(owner), "/tools/-/new?kind="
    assert submit(client, new + "table_query&table=holds", name="find").url == "/tools/find"
    refused = submit(client, new + "table_write", name="hold", table="holds", operations="update")
    assert (refused.status_code, "with a key" in refused.text) == (422, True)
    submit(client, new + "table_write", name="hold", table="holds", requires_approval="true")
    submit(client, new + "case", name="delegate", case="check")
    made = {tool["name"]: tool["requires_approval"] for tool in lab.owner.get("/actions")["items"]}
    assert made == {"find": False, "hold": True, "delegate": False}
    for name in made:
        before = lab.owner.get(f"/actions/{name}")
        assert submit(client, f"/tools/{name}/edit").status_code == 302
        assert (client.get(f"/tools/{name}").status_code, lab.owner.get(f"/actions/{name}")) == (200, before)

    lab.publish("holder", {"objective": "Hold it.", "tools": [{"name": "hold"}]})
    assert "uses this tool" in client.post("/tools/hold/delete", follow=True).text
    assert client.post("/tools/find/delete").url == "/tools"


def test_turning_a_read_into_a_change_brings_approval(define, api, owner, signed_in):
    before = define("GET", "/orders/{id}", parameters=[{"name": "note", "required": False}])
    submit(signed_in(owner), "/tools/erp/edit", method="POST")
    assert api(owner).get("/actions/erp") == before | {"method": "POST", "requires_approval": True}


def test_a_refusal_stands_beside_its_field_and_keeps_what_was_typed(owner, signed_in):
    for wrong, field in (({"name": "my tool"}, "name"), ({"url": "https://{host}/x"}, "url")):
        typed = {"name": "erp", "url": "https://erp.example"} | wrong
        refused = submit(signed_in(owner), "/tools/-/new?kind=http", **typed)
        assert (refused.status_code, list(refused.context["form"].errors)) == (422, [field])
        assert fields_of(refused.text)[field] == [wrong[field]]


def test_a_confirmation_counts_once_and_only_for_the_call_shown(define, outside, owner, signed_in):
    define("POST", "/orders/{id}")
    client = signed_in(owner)
    for posted in ({"id": "1", "confirmed": 1}, {"id": "2", "confirmed": 1}, {"id": "2"}):
        assert "Nothing has been sent" in client.post("/tools/erp", posted).text
    for _ in range(2):
        client.post("/tools/erp", {"id": "2", "confirmed": 1})
    assert [request.path for request in outside.requests] == ["/orders/2"]


def test_only_owners_of_the_organization_change_or_try_a_tool(define, outside, reviewer, outsider, owner, signed_in):
    define()
    assert "Try it" not in signed_in(reviewer).post("/tools/erp").text
    assert signed_in(reviewer).get("/tools/erp/edit").status_code == 403
    assert signed_in(outsider).get("/tools/erp").status_code == 404
    assert signed_in(owner).get("/tools/-/servers/-/new").status_code == 403
    assert signed_in(owner).get("/tools/erp").status_code == 200
    assert outside.requests == []

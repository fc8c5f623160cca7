def test_an_admin_keeps_the_library_and_everyone_reads_it(api, admin, owner, outsider, signed_in):
    body = {"name": "Remittances", "instructions": "Read the advice first."}
    api(owner).post("/skills", body, status=403)
    path = f"/skills/{api(admin).post('/skills', body, status=201)['id']}"
    assert api(admin).post("/skills", body, status=422)["detail"][0]["loc"] == ["body", "name"]
    api(outsider).get(path, status=404)
    assert signed_in(outsider).post(f"{path}/edit", body).status_code == 404

    signed_in(admin).post(f"{path}/edit", {"instructions": "Check the <total>."})
    assert "Check the &lt;total&gt;." in signed_in(owner).get(path).text
    api(admin).patch(path, {"instructions": "Check the date."})
    assert api(owner).get("/skills")["items"][0]["instructions"] == "Check the date."
    api(admin).delete(path, status=204)
    assert "No skills yet" in signed_in(owner).get("/skills").text


def test_a_taken_name_keeps_the_instructions(admin, signed_in):
    signed_in(admin).post("/skills/new", {"name": "VAT", "instructions": "One."})
    refused = signed_in(admin).post("/skills/new", {"name": "VAT", "instructions": "A long text."})
    assert refused.context["form"].errors == {"name": ["Another skill has this name."]}
    assert "A long text." in refused.text

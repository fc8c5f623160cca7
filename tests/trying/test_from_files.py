import csv
import io
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from studio.catalog.entry import SampleFile
from studio.catalog.installing import CATALOG

KEYS = {
    "three-way-match": [["PO No", "PO No", "PO No"]],
    "bank-reconciliation": [["Description", "Reference"]],
    "supplier-statement": [["Reference", "Supplier ref"]],
    "duplicate-payments": [["Invoice No", "Invoice No"]],
}
MISMATCHES = {"three-way-match": 58, "bank-reconciliation": 0, "supplier-statement": 3, "duplicate-payments": 12}


def disguised(file, chance):
    """The file with its rows and columns shuffled and renamed, and what each column was called."""
    header, *rows = csv.reader(io.StringIO(file.content.decode()))
    order = chance.sample(range(len(header)), len(header))
    was = {f"Field {chr(65 + place)}": header[old] for place, old in enumerate(order)}
    text = io.StringIO()
    csv.writer(text).writerows([was, *([row[old] for old in order] for row in chance.sample(rows, len(rows)))])
    return text.getvalue(), was


def keys_of(made):
    step = made["case"]["content"]["steps"][0]
    return [[step["fields"][key][source] for source in step["sources"]] for key in step["passes"][0]["match_on"]]


@pytest.mark.parametrize("slug", KEYS)
def test_the_catalog_s_keys_are_found_in_disguise(lab, slug):
    chance = random.Random(slug)
    sample = CATALOG[slug].samples()[0]
    files = [each for each in sample.inputs.values() if isinstance(each, SampleFile)]
    hidden = [disguised(each, chance) for each in files]
    documents = [f"doc:{lab.upload(text, f'{number}.csv')}" for number, (text, _) in enumerate(hidden)]
    made = lab.owner.post("/cases/_from-files", {"documents": documents}, 201)
    keys = [[was[column] for column, (_, was) in zip(key, hidden, strict=True)] for key in keys_of(made)]
    print(
        "RATE",
        slug,
        made["match_rate"]["rate"],
        made["match_rate"]["causes"],
        made["case"]["content"]["steps"][0]["passes"],
        len(sample.planted),
    )
    assert sorted(keys) == KEYS[slug]
    assert made["match_rate"]["rate"] > 0.95
    # Rules that only joined on the key would score higher, and miss these.
    found = sum(each["count"] for each in made["match_rate"]["causes"] if each["reason"] == "mismatch")
    assert found >= MISMATCHES[slug]


def test_adventureworks_becomes_a_case_that_runs(lab, samples):
    paths = [samples / f"matching/adventureworks/PurchaseOrder{part}.csv" for part in ("Header", "Detail")]
    uploads = [
        lab.owner.form("/documents", {"file": SimpleUploadedFile(each.name, each.read_bytes())}) for each in paths
    ]
    lab.drain()
    documents = [f"doc:{each['id']}" for each in uploads]
    made = lab.owner.post("/cases/_from-files", {"documents": documents}, 201)
    assert keys_of(made) == [["column_1", "column_1"]]
    assert made["match_rate"]["rate"] > 0.98
    lab.org.connections.all().delete()
    lab.owner.post(f"/cases/{made['case']['slug']}/publish")
    inputs = dict(zip(["purchaseorderheader", "purchaseorderdetail"], documents, strict=True))
    run = lab.run(case=made["case"]["slug"], inputs=inputs)
    assert run["outputs"]["match"]["exception_count"] == made["match_rate"]["exception_count"]


def test_files_that_cannot_be_matched_are_refused_with_the_reason(lab):
    rows, other = lab.upload("ref,amount\nA,1.00"), lab.upload("x,y\nB,2.50", "other.csv")
    text = lab.upload("A letter.", "letter.txt")
    for second, reason in [(other, "share no references"), (rows, "different documents"), (text, "is text")]:
        assert reason in str(lab.owner.post("/cases/_from-files", {"documents": [rows, second]}, 422))
    assert lab.owner.get("/cases")["count"] == 0

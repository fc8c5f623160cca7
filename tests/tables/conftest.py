import pytest

from documents.query import Query
from documents.uploads import store
from tables import writes
from tables.columns import Definition
from tables.definitions import create_table
from tables.queries import run_query


class Handle:
    """A table that is read afresh for every step, as each request does."""

    def __init__(self, table, member):
        self.stored, self.member = table, member

    @property
    def table(self):
        return type(self.stored).objects.get(pk=self.stored.pk)

    def write(self, rows, operation="insert"):
        return writes.prepare(self.table, rows, operation).commit(user=self.member.user)

    def query(self, **query):
        return run_query(self.table, Query(**query))

    def rows(self, **query):
        return self.query(limit=1000, **query)["rows"]

    def column(self, name, **query):
        return [row[name] for row in self.rows(**query)]


@pytest.fixture
def make_table(owner):
    """`make_table({"ref": "text", "amount": {"type": "decimal", "required": True}}, key=["ref"])`"""

    def make(columns, key=(), name="ledger"):
        specs = [{"name": n} | (kind if isinstance(kind, dict) else {"type": kind}) for n, kind in columns.items()]
        return Handle(create_table(owner, Definition(name=name, columns=specs, key=list(key))), owner)

    return make


@pytest.fixture
def ledger(make_table):
    return make_table({"ref": "text", "amount": "decimal", "note": "text"}, key=["ref"])


@pytest.fixture
def tiny_chunks(monkeypatch):
    """Makes a write of a few rows take the path of a large one."""
    monkeypatch.setattr(writes, "SMALL", 2)
    monkeypatch.setattr(writes, "CHUNK_CELLS", 9)


@pytest.fixture
def document(org):
    return lambda text, name="rows.csv": store(org, name, text.encode())

"""A backup is a ZIP file of this manifest, `rows/TABLE.jsonl` for each table, and `files/NAME` for each stored file."""

from datetime import datetime
from typing import Literal

from django.db.migrations.loader import MigrationLoader
from pydantic import BaseModel

MANIFEST = "manifest.json"
FILES = "files/"
Migration = tuple[str, str]


class TableNote(BaseModel):
    rows: int
    last_id: int | None


class Manifest(BaseModel):
    format: Literal[1] = 1
    taken: datetime
    # The newest of each app. A later release restores up to these, and then migrates onwards.
    migrations: list[Migration]
    # Only the right encryption keys open these. The keys themselves are never in a backup.
    key_proofs: list[str]
    tables: dict[str, TableNote] = {}
    files: int = 0

    def __str__(self) -> str:
        rows = sum(table.rows for table in self.tables.values())
        return f"{rows:,} records and {self.files:,} files, as of {self.taken:%Y-%m-%d %H:%M:%S} UTC"


def rows_member(table: str) -> str:
    return f"rows/{table}.jsonl"


def newest_applied(loader: MigrationLoader) -> list[Migration]:
    applied = loader.applied_migrations.keys() & loader.graph.nodes.keys()
    followed = {parent.key for key in applied for parent in loader.graph.node_map[key].parents if parent[0] == key[0]}
    return sorted(applied - followed)

"""Which of a document's columns fills which of a table's."""

import re
from collections.abc import Mapping

import polars as pl

from documents.models import Reading
from tables.columns import LINE, Column
from tables.intake import Intake, from_frame
from tables.models import Table


def refuse_text(reading: Reading) -> None:
    if reading.kind != "rows":
        raise ValueError(f"“{reading.document.name}” holds text, not rows.")


def suggested(table: Table, reading: Reading) -> dict[str, str]:
    """{the table's column: the document's} by name, or else by name apart from case, spaces and underscores."""
    fields, types = table.fields, reading.types
    pairs = {name: name for name in fields if name in types}
    spare = [name for name in types if name not in pairs]
    for name in (name for name in fields if name not in pairs):
        alike = [source for source in spare if _loosely(source) == _loosely(name)]
        if len(alike) == 1:
            pairs[name] = alike[0]
            spare.remove(alike[0])
    return pairs


def _loosely(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def sources_of(table: Table, reading: Reading, mapping: Mapping[str, str] | None) -> list[tuple[str, Column]]:
    refuse_text(reading)
    fields, types = table.fields, reading.types
    if mapping is None:
        mapping = suggested(table, reading)
        unused = [name for name in types if name not in mapping.values()]
        # Columns left over on both sides may be the same ones under other names.
        if unused and (unfilled := [name for name in fields if name not in mapping]):
            raise ValueError(
                f"The table has no column for the document's {', '.join(unused)}, and the document has none for the "
                f"table's {', '.join(unfilled)}. Rename them, or import it with a mapping."
            )
    for name, source in mapping.items():
        if name not in fields:
            raise ValueError(f"The table has no column “{name}”.")
        if source not in types:
            raise ValueError(f"The document has no column “{source}”.")
    if missing := [name for name in table.key if name not in mapping]:
        raise ValueError(f"The key needs a column of the document for: {', '.join(missing)}.")
    if not mapping:
        raise ValueError("Choose at least one column to import.")
    return [(source, fields[name]) for name, source in mapping.items()]


def from_reading(table: Table, reading: Reading, mapping: Mapping[str, str] | None = None) -> Intake:
    """A cell that the reader could not read is a fault, never an empty value."""
    sources = sources_of(table, reading, mapping)
    intake = from_frame(reading.frame().collect(), sources, "Line")
    flagged = reading.remarks().drop_nulls("column").collect() if reading.report["flagged_count"] else None
    for source, column in sources:
        if flagged is not None and (cells := flagged.filter(pl.col("column") == source)).height:
            problem = pl.format("“{}” could not be read. {}", pl.col("text").str.head(60), "reason")
            line = pl.col("line").cast(pl.Int64).alias(LINE)
            intake.faults.insert(0, cells.select(line, column=pl.lit(column.name), problem=problem))
    return intake

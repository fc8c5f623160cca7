"""Reading a stored result. It holds only row numbers; the cells come from the sources' own files."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import polars as pl

from documents.readers.cells import jsonable
from documents.readers.grid import LINE
from tables.matching.sources import ROW, Files, Source, open_sources

ORIGIN = "__origin__"
# The column that `rows` adds for each state.
LABELS = {"matched": "__group__", "open": "__exception__", "excluded": "__reason__"}

Item = dict[str, Any]
Rows = dict[str, list[int]]
State = Literal["matched", "open", "excluded"]


class MatchResult:
    def __init__(self, folder: str | Path, files: Files) -> None:
        self.folder = Path(folder)
        self.files = files
        self.summary: Item = json.loads((self.folder / "summary.json").read_text())

    @cached_property
    def sources(self) -> dict[str, Source]:
        return open_sources({name: self.files[name] for name in self.summary["sources"]})

    def groups(
        self, offset: int = 0, limit: int = 50, max_rows: int | None = None, among: Collection[int] | None = None
    ) -> list[Item]:
        """Matched groups, in the order of the first source. `max_rows` bounds the rows shown for each source."""
        wanted = pl.lit(True) if among is None else pl.col("group").is_in(list(among))
        page = self._scan("groups").filter(wanted).slice(offset, limit).collect()
        if not page.height:
            return []
        held: dict[int, Rows] = defaultdict(self._no_rows)
        for index, name in enumerate(self.sources):
            members = self._scan(f"matched-{index}").filter(pl.col("group").is_between(*page["group"][[0, -1]]), wanted)
            for group, row in members.sort("row").collect().iter_rows():
                held[group][name].append(row)
        cells = self._cells(held.values(), max_rows)
        return [
            {
                "id": f"group_{group}",
                "reason": None,
                "pass": number,
                "tolerated": jsonable(tolerated),
                **_show(held[group], cells, max_rows),
                "candidates": [],
            }
            for group, number, tolerated in page.iter_rows()
        ]

    def exceptions(
        self,
        offset: int = 0,
        limit: int = 50,
        *,
        reason: str | None = None,
        ids: Collection[str] | None = None,
        exclude: Collection[str] = (),
        max_rows: int | None = None,
    ) -> list[Item]:
        """Exceptions, largest money first. `max_rows` bounds the rows shown; `row_counts` counts them all."""
        page = self._chosen(reason, ids, exclude).slice(offset, limit).collect()
        leads = self._scan("candidates").filter(pl.col("id").is_in(page["id"].implode())).collect()
        wanted = pl.concat([page["id"], leads.filter("whole")["of"]]).implode()
        held: dict[str, Rows] = defaultdict(self._no_rows)
        members = self._scan("open").filter(pl.col("id").is_in(wanted)).select("id", "source", "row")
        for id, source, row in members.sort("row").collect().iter_rows():
            held[id][source].append(row)
        offers = defaultdict(list)
        for id, source, row, of, score, whole in leads.iter_rows():
            offers[id].append((of, score, {source: held[of][source] if whole else [row]}))
        cells = self._cells([*held.values(), *(offer[2] for each in offers.values() for offer in each)], max_rows)
        return [
            {
                **{name: jsonable(value) for name, value in line.items()},
                **_show(held[line["id"]], cells, max_rows),
                "candidates": [
                    {"id": of, "score": score, **_show(rows, cells, max_rows)} for of, score, rows in offers[line["id"]]
                ],
            }
            for line in page.iter_rows(named=True)
        ]

    def index(
        self, *, reason: str | None = None, ids: Collection[str] | None = None, exclude: Collection[str] = ()
    ) -> pl.DataFrame:
        """The id, reason, rule, money and currency of every exception asked for, largest money first."""
        return self._chosen(reason, ids, exclude).drop("differences").collect()

    def unknown(self, ids: Iterable[str]) -> list[str]:
        """Those of the ids that are not exceptions of this result."""
        asked = list(dict.fromkeys(ids))
        known = set(self.index(ids=asked)["id"])
        return [id for id in asked if id not in known]

    def open_rows(self) -> pl.DataFrame:
        """The id of each open row's exception, with its source, row, money, currency and date."""
        return self._scan("open").collect()

    def leads(self) -> pl.DataFrame:
        """For every candidate: the exception's `id`, the one that the candidate is `of`, `score` and `whole`."""
        return self._scan("candidates").select("id", "of", "score", "whole").collect()

    def group_rows(self, group: int) -> pl.DataFrame:
        """The source and row of each member of a matched group."""
        return pl.concat(
            self._scan(f"matched-{index}").filter(group=group).select(pl.lit(name).alias("source"), "row")
            for index, name in enumerate(self.sources)
        ).collect()

    def excluded_rows(self) -> pl.DataFrame:
        """The source, row and reason of each row that was set aside."""
        return (
            pl.concat(
                self._scan(f"excluded-{index}").select("row", reason="excluded", source=pl.lit(name))
                for index, name in enumerate(self.sources)
            )
            .sort("source", "reason", "row")
            .collect()
        )

    def holding(self, text: str) -> list[str]:
        """The exceptions that have this text in a cell."""
        found = [self._scan("open").filter(source=name).join(self._with(name, text), on="row") for name in self.sources]
        return pl.concat(found).select("id").unique().collect(engine="streaming")["id"].to_list()

    def groups_holding(self, text: str) -> list[int]:
        found = [
            self._scan(f"matched-{n}").join(self._with(name, text), on="row") for n, name in enumerate(self.sources)
        ]
        return pl.concat(found).select("group").unique().collect(engine="streaming")["group"].sort().to_list()

    def show(self, wanted: Sequence[Rows], max_rows: int | None = None) -> list[Item]:
        """Any sets of rows, each as an exception shows its own."""
        cells = self._cells(wanted, max_rows)
        return [_show(self._no_rows() | rows, cells, max_rows) for rows in wanted]

    def rows(self, source: str, state: State, exclude: Collection[str] = (), limit: int | None = None) -> pl.DataFrame:
        """A source's rows in one state, in file order, with `__line__`, `__origin__` and the state's label.

        Those whose label is in `exclude` are left out.
        """
        index = list(self.sources).index(source)
        if state == "open":
            labels = self._scan("open").filter(source=source).select("row", "id")
        elif state == "matched":
            labels = self._scan(f"matched-{index}").select("row", pl.format("group_{}", "group"))
        else:
            labels = self._scan(f"excluded-{index}")
        labels = labels.select(pl.nth(0).alias(ROW), pl.nth(1).alias(LABELS[state]))
        chosen = labels.filter(~pl.col(LABELS[state]).is_in(list(exclude))).sort(ROW).slice(0, limit).collect()
        parts = [
            rows.filter(pl.col(ROW) <= (chosen[ROW].last() or 0))
            .join(chosen.lazy(), on=ROW, maintain_order="left")
            .with_columns(pl.lit(part.origin).alias(ORIGIN))
            .collect()
            for part, rows in self.sources[source].numbered()
        ]
        return pl.concat(parts, how="diagonal_relaxed").drop(ROW)

    def _scan(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(self.folder / f"{name}.parquet", glob=False)

    def _chosen(self, reason: str | None, ids: Collection[str] | None, exclude: Collection[str]) -> pl.LazyFrame:
        found = self._scan("exceptions")
        if reason:
            found = found.filter(reason=reason)
        if ids is not None:
            found = found.filter(pl.col("id").is_in(list(ids)))
        return found.filter(~pl.col("id").is_in(list(exclude))) if exclude else found

    def _with(self, source: str, text: str) -> pl.LazyFrame:
        cells = pl.exclude(ROW, LINE).cast(pl.String).str.contains(f"(?i){pl.escape_regex(text)}")
        parts = self.sources[source].numbered()
        return pl.concat(frame.filter(pl.any_horizontal(cells)).select(row=ROW) for _, frame in parts)

    def _no_rows(self) -> Rows:
        return {name: [] for name in self.sources}

    def _cells(self, wanted: Iterable[Rows], max_rows: int | None) -> dict[tuple[str, int], tuple[Item, Item]]:
        """Each wanted row's cells, and where it came from."""
        numbers: Rows = defaultdict(list)
        for rows in wanted:
            for source, each in rows.items():
                numbers[source] += each[:max_rows]
        found = {}
        for source, each in numbers.items():
            for part, frame in self.sources[source].numbered() if each else ():
                chosen = frame.filter(pl.col(ROW).is_between(min(each), max(each)), pl.col(ROW).is_in(each))
                for cells in chosen.collect(engine="streaming").iter_rows(named=True):
                    row, place = cells.pop(ROW), {"origin": part.origin, "line": cells.pop(LINE, None)}
                    found[source, row] = {name: jsonable(value) for name, value in cells.items()}, place
        return found


def _show(rows: Rows, cells: dict[tuple[str, int], tuple[Item, Item]], max_rows: int | None) -> Item:
    shown = {source: [cells[source, row] for row in each[:max_rows]] for source, each in rows.items()}
    return {
        "rows": {source: [row for row, _ in each] for source, each in shown.items()},
        "lines": {source: [place for _, place in each] for source, each in shown.items()},
        "row_ids": {source: [f"{source}:{row}" for row in each[:max_rows]] for source, each in rows.items()},
        "row_counts": {source: len(each) for source, each in rows.items()},
    }

"""What a person can tell the reader, and what the reader can ask."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from studio.core.content.base import Strict

CellType = Literal["text", "integer", "decimal", "boolean", "date", "datetime"]
Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Line = Annotated[int, Field(ge=1, le=2**31 - 1)]


class ColumnOptions(Strict):
    type: CellType | None = None
    decimal: Mark | None = None
    date_order: DateOrder | None = None
    credit: Literal["positive", "negative"] | None = Field(None, description="The sign of an amount marked CR.")
    swapped: bool | None = Field(None, description="Whether a spreadsheet swapped day and month in its own dates.")


class ReadOptions(Strict):
    encoding: str | None = Field(None, max_length=40)
    delimiter: str | None = Field(None, pattern=r'^[^"\r\n]$')
    aligned: bool | None = Field(None, description="Whether text with columns lined up by spaces is read as rows.")
    sheet: str | int | None = Field(None, description="A sheet's name or position, or a list's path in JSON.")
    header_row: int | None = Field(None, ge=0, le=2**31 - 1, description="The line of the headings; 0 for none.")
    last_row: Line | None = Field(None, description="The last line of the table.")
    lines: dict[Line, Literal["keep", "skip"]] = Field({}, max_length=1000)
    long_rows: Literal["keep", "skip"] | None = Field(None, description="Rows with more values than headings.")
    columns: dict[str, ColumnOptions] = {}

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            b"text".decode(name or "ascii", "replace")
        except (LookupError, ValueError):
            raise ValueError(f"“{name}” is not an encoding. Try utf-8 or cp1252.") from None
        return name

    def merged(self, changes: "ReadOptions") -> "ReadOptions":
        """These options with `changes` on top. An explicit null hands a choice back to the reader."""
        return ReadOptions.model_validate(_merge(self.plain(), changes.model_dump(mode="json", exclude_unset=True)))

    def without(self, changes: "ReadOptions") -> "ReadOptions":
        """These options, less any that `changes` has something to say about."""
        columns = {name: dict.fromkeys(column.model_fields_set) for name, column in changes.columns.items()}
        cleared = dict.fromkeys(changes.model_fields_set - {"lines"}) | {"columns": columns}
        return self.merged(ReadOptions.model_validate(cleared))

    def plain(self) -> dict[str, Any]:
        columns = {name: column for name, column in self.columns.items() if column.model_dump(exclude_none=True)}
        return self.model_copy(update={"columns": columns}).model_dump(mode="json", exclude_defaults=True)

    def for_next_file(self) -> "ReadOptions":
        """Without what is true only of particular lines."""
        return self.model_copy(update={"last_row": None, "lines": {}, "long_rows": None})


def _merge(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    changed = {key: _merge(old.get(key, {}), item) if isinstance(item, dict) else item for key, item in new.items()}
    return old | changed


class Choice(Strict):
    label: str
    read: dict[str, Any] = Field(description="Send this as `read` to give the answer.")


class Question(Strict):
    question: str
    column: str | None = None
    choices: list[Choice]


def ask(question: str, choices: dict[str, dict[str, Any]], column: str | None = None) -> Question:
    """With a column, each choice holds that column's options."""
    return Question(
        question=question,
        column=column,
        choices=[
            Choice(label=label, read=read if column is None else {"columns": {column: read}})
            for label, read in choices.items()
        ],
    )


def ask_about_line(line: int, cells: Iterable[str | None], doubt: str) -> Question:
    shown = " | ".join(filter(None, cells))[:80]
    choices = {"Leave it out": {"lines": {str(line): "skip"}}, "Keep it as a row": {"lines": {str(line): "keep"}}}
    return ask(f"Line {line} ({shown}) {doubt}. Is it a row?", choices)

from dataclasses import dataclass

import polars as pl
import pytest

from documents.readers.cells import jsonable
from documents.readers.files import read_file
from documents.readers.options import ReadOptions
from documents.readers.outcome import ROWS_FILE, Outcome


@dataclass
class Result:
    outcome: Outcome
    frame: pl.DataFrame

    def __getitem__(self, column):
        return [jsonable(value) for value in self.frame[column]]

    def __getattr__(self, name):
        return getattr(self.outcome, name)

    @property
    def names(self):
        return [column["name"] for column in self.outcome.columns]

    @property
    def asked(self):
        return " ".join(question.question for question in self.outcome.questions)

    def column(self, name):
        return next(column for column in self.outcome.columns if column["name"] == name)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads bytes, or text in which ` / ` is a new line, in this process."""
    folder = tmp_path_factory.mktemp("readers")

    def read_content(content, name="file.csv", **options):
        data = content if isinstance(content, bytes) else (content.replace(" / ", "\n") + "\n").encode()
        (folder / "original").write_bytes(data)
        outcome = read_file(folder / "original", name, folder, ReadOptions(**options), {})
        return Result(outcome, pl.read_parquet((folder / ROWS_FILE).read_bytes()))

    return read_content

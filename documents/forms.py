from typing import Any

from django import forms

from documents.models import Document
from documents.readers.decoding import ENCODINGS
from documents.readers.options import ReadOptions
from studio.core.pages.forms import Form, api_name

AUTOMATIC = ("", "Automatic")
DELIMITERS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar", " ": "Space"}
ALIGNED = {"True": "Read as rows", "False": "Keep as text"}
# One choice for each column stands for these options.
READ_AS: dict[str, tuple[str, dict[str, str]]] = {
    "text": ("Text", {"type": "text"}),
    "integer": ("Whole number", {"type": "integer"}),
    "decimal": ("Number", {"type": "decimal"}),
    "point": ("Number written 1,234.56", {"decimal": "."}),
    "comma": ("Number written 1.234,56", {"decimal": ","}),
    "date": ("Date, without its time", {"type": "date"}),
    "datetime": ("Date and time", {"type": "datetime"}),
    "dmy": ("Date, day first", {"date_order": "dmy"}),
    "mdy": ("Date, month first", {"date_order": "mdy"}),
    "ymd": ("Date, year first", {"date_order": "ymd"}),
    "boolean": ("Yes or no", {"type": "boolean"}),
}


class FilterForm(Form):
    search = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Name, tag or id"}))
    tag = forms.ChoiceField()
    status = forms.ChoiceField(
        required=False, choices=[("", "Any"), *Document.Status.choices, ("archived", "Archived")]
    )

    def __init__(self, data: Any, tags: list[str]) -> None:
        super().__init__(data)
        self.fields["tag"] = forms.ChoiceField(required=False, choices=[("", "Any"), *((tag, tag) for tag in tags)])


class SearchForm(Form):
    search = forms.CharField(required=False, widget=forms.SearchInput)
    sort = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)


class TagsForm(Form):
    tags = forms.CharField(required=False, help_text="Separate tags with commas.")


class CorrectionsForm(Form):
    header_row = forms.IntegerField(
        label="Line of the headings",
        required=False,
        min_value=0,
        help_text=api_name("0 if there are none.", "header_row"),
    )
    last_row = forms.IntegerField(
        label="Last line of the table",
        required=False,
        min_value=1,
        help_text=api_name("Later lines are left out.", "last_row"),
    )

    def __init__(self, data: Any, document: Document) -> None:
        super().__init__(data, initial=document.options)
        source = document.preview.report["source"] if document.preview else {}
        self.columns = document.preview.columns if document.preview and document.preview.kind == "rows" else []
        self.fields["header_row"].widget.attrs["placeholder"] = source.get("header_row", "")
        if sheets := source.get("sheets"):
            self._add_choice("sheet", "Sheet", {name: name for name in sheets}, source["sheet"])
        if "encoding" in source or not source:
            self._add_choice("encoding", "Encoding", ENCODINGS, source.get("encoding"))
        if "delimiter" in source or not source:
            self._add_choice("delimiter", "Separator", DELIMITERS, source.get("delimiter"))
        if source.get("format") == "aligned" or not source or "aligned" in document.options:
            self._add_choice("aligned", "Columns lined up with spaces", ALIGNED, "True" if source else None)
        self.file_fields = list(self.fields)
        for place, column in enumerate(self.columns):
            given = document.options.get("columns", {}).get(column["name"], {}).items()
            self.initial[f"column_{place}"] = next(
                (key for key, (_, options) in reversed(READ_AS.items()) if options.items() <= given), ""
            )
            choices = {key: label for key, (label, _) in READ_AS.items()}
            self._add_choice(f"column_{place}", column["name"], choices, column["type"])

    def _add_choice(self, name: str, label: str, choices: dict[str, str], found: str | None) -> None:
        given = str(self.initial.get(name, ""))
        automatic = ("", f"Automatic: {choices.get(found, found)}") if found and not given else AUTOMATIC
        # The API may have set a value that is not on offer here.
        other = [(given, given)] if given and given not in choices else []
        self.fields[name] = forms.ChoiceField(
            label=label, required=False, choices=[automatic, *choices.items(), *other]
        )

    def for_file(self) -> list[forms.BoundField]:
        return [self[name] for name in self.file_fields]

    def for_columns(self) -> list[forms.BoundField]:
        return [self[f"column_{place}"] for place in range(len(self.columns))]

    def changes(self) -> ReadOptions:
        changed = {name: None if (value := self.cleaned_data[name]) == "" else value for name in self.changed_data}
        cleared = dict.fromkeys(("type", "decimal", "date_order"))
        columns = {
            column["name"]: cleared | READ_AS.get(changed[key] or "", ("", {}))[1]
            for place, column in enumerate(self.columns)
            if (key := f"column_{place}") in changed
        }
        return ReadOptions(**{name: changed[name] for name in self.file_fields if name in changed}, columns=columns)

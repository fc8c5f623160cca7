import polars as pl
from django import forms

from runs.exceptions.proof import PARTS
from runs.exceptions.standing import STATES, Standing
from runs.models import Decision
from studio.core.pages.forms import Form

CAUSES = ("mismatch", "missing", "duplicate", "tie", "suggested")
ADVICE = {"unjudged": "Unjudged", "accept": "Says accept", "reject": "Says reject", "match": "Says match"}


class Filters(Form):
    q = forms.CharField(
        label="Search the rows", required=False, max_length=200, widget=forms.SearchInput({"data-key": "/"})
    )
    state = forms.ChoiceField(
        required=False, choices=[*((state, PARTS[state]) for state in ("open", *STATES.values())), ("any", "Any")]
    )
    reason = forms.ChoiceField(
        label="Cause", required=False, choices=[("", "Any"), *((cause, cause.capitalize()) for cause in CAUSES)]
    )
    opinion = forms.ChoiceField(label="Model", required=False, choices=[("", "Any"), *ADVICE.items()])

    def found(self, standing: Standing) -> pl.DataFrame:
        if not self.is_valid():
            return standing.exceptions.clear()
        asked = dict(self.cleaned_data)
        text, state = asked.pop("q"), asked.pop("state")
        found = standing.where(state=None if state == "any" else state, **asked)
        return found.filter(pl.col("id").is_in([text, *standing.result.holding(text)])) if text else found


class NoteForm(Form):
    note = forms.CharField(
        label="Reason or note", required=False, widget=forms.Textarea({"rows": "1", "data-key": "n"})
    )


class DecisionForm(NoteForm):
    """The button that was pressed gives either of the two."""

    decision = forms.ChoiceField(required=False, choices=[(k, k) for k in Decision.Kind.values if k != "reopen"])
    candidate = forms.IntegerField(required=False, min_value=1)


class SignOffForm(Form):
    text = forms.CharField(label="Comment", required=False, widget=forms.Textarea({"rows": "2"}))

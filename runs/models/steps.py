from django.core.files.storage import default_storage
from django.db import models
from django.utils import timezone

from runs.models.runs import Run
from studio.core.fields import ArgumentsField, OrderedJSONField
from studio.core.statements import update


class Phase(models.TextChoices):
    ASKED = "asked", "About to run"
    REVIEW = "review", "Waiting for a person"
    STARTED = "started", "Sent"
    CHILDREN = "children", "Waiting for other runs"
    DONE = "done"


class StepKind(models.TextChoices):
    TURN = "turn", "A reply of the model"
    NOTE = "note", "Words added to the prompt"
    RETRY = "retry", "A call that failed"
    SUMMARY = "summary", "A summary of earlier steps"
    WORKFLOW = "workflow", "A step of a workflow"


class Step(models.Model):
    """One entry of a run's trace. Only the newest can be unfinished, and a finished one never changes."""

    Kind = StepKind

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    iteration = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    phase = models.CharField(max_length=10, choices=Phase, default=Phase.ASKED)

    thought = models.TextField(blank=True)
    action = models.CharField(max_length=100, blank=True)
    action_input = ArgumentsField(default=dict)
    reply = OrderedJSONField(null=True, help_text="The model's message as later prompts repeat it")

    success = models.BooleanField(null=True)
    observation = models.TextField(blank=True, help_text="The whole result, unless a file holds it")
    observation_file = models.CharField(max_length=200, blank=True)
    shown = models.TextField(blank=True, help_text="What the model got instead, when the result was cut")
    is_data = models.BooleanField(default=False)
    is_evidence = models.BooleanField(default=False)
    note = models.TextField(blank=True, help_text="A person's words, which no compaction drops")
    effect = models.TextField(blank=True, help_text="The change that this step made, in the engine's words")
    sizes = OrderedJSONField(default=list)
    fingerprint = models.CharField(max_length=16, blank=True)

    started = models.DateTimeField(default=timezone.now)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        indexes = [models.Index(fields=["run"], condition=~models.Q(effect=""), name="steps_that_wrote")]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_step_of_a_number")]

    def whole_observation(self) -> str:
        if not self.observation_file:
            return self.observation
        with default_storage.open(self.observation_file) as file:
            return str(file.read().decode())

    def change(self, **fields: object) -> None:
        update(Step, {"pk": self.pk}, fields)
        for name, value in fields.items():
            setattr(self, name, value)

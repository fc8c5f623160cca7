from runs.models.actions import Action, McpServer
from runs.models.evidence import Decision, Match, Opinion
from runs.models.notifications import Delivery, DeliveryState, OptOut, Topic, Webhook, WebhookFormat
from runs.models.reviews import Comment, Review
from runs.models.runs import LIVE, Run, Status
from runs.models.search import RunWord
from runs.models.seats import Seat
from runs.models.spend import Call, Month
from runs.models.steps import Phase, Step
from runs.models.tallies import DailySpend, DailyWork, Tally
from runs.models.trials import Example, Mark, Recording, Rehearsal, Take, Turn
from runs.models.triggers import Firing, FiringOutcome, Trigger, TriggerKind

__all__ = [
    "LIVE",
    "Action",
    "Call",
    "Comment",
    "DailySpend",
    "DailyWork",
    "Decision",
    "Delivery",
    "DeliveryState",
    "Example",
    "Firing",
    "FiringOutcome",
    "Mark",
    "Match",
    "McpServer",
    "Month",
    "Opinion",
    "OptOut",
    "Phase",
    "Recording",
    "Rehearsal",
    "Review",
    "Run",
    "RunWord",
    "Seat",
    "Status",
    "Step",
    "Take",
    "Tally",
    "Topic",
    "Trigger",
    "TriggerKind",
    "Turn",
    "Webhook",
    "WebhookFormat",
]

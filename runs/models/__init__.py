from runs.models.actions import Action, McpServer
from runs.models.evidence import Decision, Match, Opinion
from runs.models.reviews import Comment, Review
from runs.models.runs import LIVE, Run, Status
from runs.models.search import RunWord
from runs.models.spend import Call, Month
from runs.models.steps import Phase, Step
from runs.models.trials import Example, Mark, Recording, Rehearsal, Take, Turn

__all__ = [
    "LIVE",
    "Action",
    "Call",
    "Comment",
    "Decision",
    "Example",
    "Mark",
    "Match",
    "McpServer",
    "Month",
    "Opinion",
    "Phase",
    "Recording",
    "Rehearsal",
    "Review",
    "Run",
    "RunWord",
    "Status",
    "Step",
    "Take",
    "Turn",
]

from runs.models.actions import Action, McpServer
from runs.models.evidence import Decision, Match, Opinion
from runs.models.reviews import Comment, Review
from runs.models.runs import LIVE, Run, Status
from runs.models.search import RunWord
from runs.models.spend import Call, Month
from runs.models.steps import Phase, Step

__all__ = [
    "LIVE",
    "Action",
    "Call",
    "Comment",
    "Decision",
    "Match",
    "McpServer",
    "Month",
    "Opinion",
    "Phase",
    "Review",
    "Run",
    "RunWord",
    "Status",
    "Step",
]

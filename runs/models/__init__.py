from runs.models.actions import Action, McpServer
from runs.models.evidence import Match, Opinion
from runs.models.reviews import Review
from runs.models.runs import LIVE, Run, Status
from runs.models.spend import Call, Month
from runs.models.steps import Phase, Step

__all__ = [
    "LIVE",
    "Action",
    "Call",
    "Match",
    "McpServer",
    "Month",
    "Opinion",
    "Phase",
    "Review",
    "Run",
    "Status",
    "Step",
]

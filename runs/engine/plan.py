"""What a run freezes at launch. Only monthly caps, keys and the rows of tables are read live."""

from functools import cached_property
from typing import Any, Literal

from runs.context.history import Frame
from studio.core.budgeter.base import Frozen
from studio.core.budgeter.limits import ModelLimits
from studio.core.budgeter.prices import Prices
from studio.core.content.limits import Budget, ContextSettings, ReviewDue
from studio.core.content.schema import AgentContent, Workflow

DEFAULT_CONNECTION = ""


class ConnectionPlan(Frozen):
    id: int
    name: str
    model: str
    limits: ModelLimits
    prices: Prices | None
    native_tools: bool
    has_own_server: bool
    options: dict[str, Any]


class ActionSpec(Frozen):
    name: str
    kind: str
    description: str
    parameters: dict[str, Any]
    requires_approval: bool = False
    config: dict[str, Any] = {}


class Account(Frozen):
    """A previous run, as its continuation is told of it."""

    objective: str
    ending: str
    answer: str
    steps: list[str]
    writes: list[str]


class Batch(Frozen):
    """The exceptions that an agent is to judge: all of a match's, or the listed ones."""

    match_id: int
    size: int
    ids: list[str] = []


class TrialMode(Frozen):
    """How a trial differs from the plainest one, in which a model is called and no other system is."""

    allow_reads: bool = False
    by_hand: bool = False
    # Whose window and prices apply by hand, in place of the content's connections.
    model: str = ""
    context_window: int | None = None
    # In a rehearsal: the example whose recordings answer, and a connection in place of the content's.
    example: int | None = None
    connection: str = ""


PLAIN = TrialMode()


class Plan(Frozen):
    kind: Literal["agent", "workflow", "judging"]
    content: dict[str, Any]
    # What references look up: `input`, and in a workflow's children `item` and the outputs that they use.
    values: dict[str, Any]
    documents: dict[str, str]  # The reading of each document that the run may reach.
    actions: dict[str, ActionSpec]
    connections: dict[str, ConnectionPlan]  # By the name that content uses.
    skills: dict[str, str]
    rules: str
    default_budget: Budget
    ceiling: Budget
    context: ContextSettings
    review_due: ReviewDue = ReviewDue()
    account: Account | None = None
    evidence: list[int] = []  # Matches made before this run started.
    batch: Batch | None = None
    case_depth: int = 0
    mode: TrialMode = PLAIN

    frame: Frame | None = None
    reply_cap: int = 0
    framing: int = 0

    @cached_property
    def agent(self) -> AgentContent:
        return AgentContent.model_validate(self.content)

    @cached_property
    def workflow(self) -> Workflow:
        return Workflow.model_validate(self.content)

    @property
    def connection(self) -> ConnectionPlan:
        return self.connections[self.agent.connection or DEFAULT_CONNECTION]

    def but(self, **changes: Any) -> "Plan":
        return Plan(**({name: getattr(self, name) for name in Plan.model_fields} | changes))

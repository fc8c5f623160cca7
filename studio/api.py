from ninja import NinjaAPI, Swagger

from studio.accounts.throttle import MemberRate
from studio.core.api.auth import needs
from studio.core.api.encoding import ExactParser, ExactRenderer
from studio.core.api.problems import answer_problems

api = NinjaAPI(
    title="Process Studio",
    version="1",
    urls_namespace="api",
    # Deep links would put a link inside each operation's button, which screen readers cannot reach.
    docs=Swagger(settings={"deepLinking": False}),
    auth=needs("view"),
    throttle=MemberRate(),
    parser=ExactParser(),
    renderer=ExactRenderer(),
)
answer_problems(api)

for module in (
    "studio.admin.connections_api",
    "studio.admin.defaults.api",
    "studio.admin.members.api",
    "studio.admin.skills.api",
    "studio.admin.secrets.api",
    "studio.admin.audit_log.api",
    "studio.ops.retention.api",
    "documents.api",
    "tables.api",
    "runs.api.actions",
    "runs.api.mcp_servers",
    "studio.trying.api",
    "studio.editor.api",
    "runs.api.runs",
    "runs.api.matches",
    "runs.api.reviews",
    "runs.triggers.api",
    "runs.notifications.api",
    "studio.admin.spend.api",
    "studio.catalog.api",
):
    api.add_router("", f"{module}.router")

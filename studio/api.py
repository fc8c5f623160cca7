from ninja import NinjaAPI

from documents.api import router as documents_router
from studio.accounts.throttle import MemberRate
from studio.admin import connections_api
from studio.admin.audit_log import api as audit_api
from studio.admin.members import api as members_api
from studio.admin.skills import api as skills_api
from studio.core.api.auth import needs
from studio.core.api.encoding import ExactParser, ExactRenderer
from studio.core.api.problems import answer_problems
from tables.api import router as tables_router

api = NinjaAPI(
    title="Process Studio",
    version="1",
    urls_namespace="api",
    auth=needs("view"),
    throttle=MemberRate(),
    parser=ExactParser(),
    renderer=ExactRenderer(),
)
answer_problems(api)
api.add_router("", connections_api.router)
api.add_router("", documents_router)
api.add_router("", tables_router)
api.add_router("", members_api.router)
api.add_router("", skills_api.router)
api.add_router("", audit_api.router)

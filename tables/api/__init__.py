from ninja import Router

from tables.api import definitions, history, imports, rows

router = Router(tags=["tables"])
for part in (definitions, rows, history, imports):
    router.add_router("/tables", part.router)

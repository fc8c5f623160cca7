from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status

from runs.actions.mcp_servers import ServerDefinition, refresh_server, remove_server, save_server
from runs.models import McpServer
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing

router = Router(tags=["MCP servers"])


class OfferedTool(Schema):
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool


class ServerOut(Schema):
    name: str
    url: str
    headers: list[dict[str, str]]
    timeout_seconds: int
    listed: datetime
    tools: list[OfferedTool]

    @staticmethod
    def resolve_tools(server: McpServer) -> list[dict[str, Any]]:
        return [{"name": name} | tool for name, tool in server.tools.items()]


@router.post("/mcp-servers", response={201: ServerOut}, auth=needs("administer"))
def add_mcp_server(request: ApiRequest, body: ServerDefinition) -> Status[McpServer]:
    return Status(201, save_server(request.auth, body))


@router.get("/mcp-servers", response=Listing[ServerOut])
def list_mcp_servers(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.mcp_servers.all(), window)


@router.get("/mcp-servers/{name}", response=ServerOut)
def get_mcp_server(request: ApiRequest, name: str) -> McpServer:
    return get_object_or_404(request.auth.org.mcp_servers, name=name)


@router.put("/mcp-servers/{name}", response=ServerOut, auth=needs("administer"))
def replace_mcp_server(request: ApiRequest, name: str, body: ServerDefinition) -> McpServer:
    return save_server(request.auth, body, get_mcp_server(request, name))


@router.post("/mcp-servers/{name}/refresh", response=ServerOut, auth=needs("administer"))
def refresh_mcp_server(request: ApiRequest, name: str) -> McpServer:
    return refresh_server(request.auth, get_mcp_server(request, name))


@router.delete("/mcp-servers/{name}", response={204: None}, auth=needs("administer"))
def delete_mcp_server(request: ApiRequest, name: str) -> Status[None]:
    remove_server(request.auth, get_mcp_server(request, name))
    return Status(204, None)

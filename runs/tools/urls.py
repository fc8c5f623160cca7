from django.urls import path

from runs.tools import pages, servers

urlpatterns = [
    path("tools", pages.tools, name="tools"),
    # A tool may be called "new" or "servers".
    path("tools/-/new", pages.new_tool, name="tool_new"),
    path("tools/-/servers", servers.servers, name="mcp_servers"),
    path("tools/-/servers/-/new", servers.edit_server, name="mcp_server_new"),
    path("tools/-/servers/<slug:name>", servers.server, name="mcp_server"),
    path("tools/-/servers/<slug:name>/edit", servers.edit_server, name="mcp_server_edit"),
    path("tools/-/servers/<slug:name>/refresh", servers.refresh, name="mcp_server_refresh"),
    path("tools/-/servers/<slug:name>/delete", servers.delete, name="mcp_server_delete"),
    path("tools/<slug:name>", pages.tool, name="tool"),
    path("tools/<slug:name>/edit", pages.edit_tool, name="tool_edit"),
    path("tools/<slug:name>/delete", pages.delete_tool, name="tool_delete"),
]

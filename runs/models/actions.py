from django.db import models

from studio.core.cases.models import Case
from studio.core.fields import OrderedJSONField
from studio.core.orgs.models import Org
from tables.models import Table


class McpServer(models.Model):
    """A server whose tools owners may pick from. `tools` is what it offered when it was last asked."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="mcp_servers")
    name = models.CharField(max_length=60)
    url = models.CharField(max_length=2000)
    headers = OrderedJSONField(default=list)
    timeout_seconds = models.PositiveIntegerField()
    tools = OrderedJSONField(default=dict)
    listed = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_mcp_server_of_a_name")]

    def __str__(self) -> str:
        return self.name


class ActionKind(models.TextChoices):
    TABLE_QUERY = "table_query", "Look up rows in a table"
    TABLE_WRITE = "table_write", "Write rows to a table"
    HTTP = "http", "Call a web address"
    MCP = "mcp", "Use an MCP server's tool"
    CASE = "case", "Run another case"


class Action(models.Model):
    """A tool that an organization's cases may declare."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="actions")
    name = models.CharField(max_length=60)
    description = models.TextField(blank=True)
    kind = models.CharField(max_length=20, choices=ActionKind)
    requires_approval = models.BooleanField(default=False)
    table = models.ForeignKey(Table, models.PROTECT, null=True, related_name="actions")
    case = models.ForeignKey(Case, models.PROTECT, null=True, related_name="actions")
    server = models.ForeignKey(McpServer, models.PROTECT, null=True, related_name="actions")
    config = OrderedJSONField(default=dict)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_action_of_a_name")]

    def __str__(self) -> str:
        return self.name

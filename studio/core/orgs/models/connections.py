from django.db import models

from studio.core.orgs.encryption import decrypt, encrypt
from studio.core.orgs.models.orgs import Org
from studio.core.statements import first


class Connection(models.Model):
    """A litellm model id with its address, key, window and prices."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=60)
    model = models.CharField(max_length=200)
    api_base = models.CharField(max_length=500, blank=True)
    encrypted_key = models.TextField(blank=True)
    default = models.BooleanField(default=False)
    context_window = models.PositiveIntegerField(null=True, blank=True)
    output_reserve = models.PositiveIntegerField(null=True, blank=True)
    input_cost_per_million = models.DecimalField(max_digits=15, decimal_places=9, null=True, blank=True)
    output_cost_per_million = models.DecimalField(max_digits=15, decimal_places=9, null=True, blank=True)
    action_format = models.CharField(
        max_length=5,
        choices=[("auto", "Automatic"), ("tools", "Native tool calls"), ("json", "JSON replies")],
        default="auto",
    )
    options = models.JSONField(default=dict, blank=True)
    max_concurrent_calls = models.PositiveIntegerField(null=True, blank=True)
    backs_off_until = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-default", "id"]
        constraints = [
            models.UniqueConstraint(fields=["org", "name"], name="one_connection_of_a_name"),
            models.UniqueConstraint(fields=["org"], condition=models.Q(default=True), name="one_default_connection"),
        ]

    @classmethod
    def named(cls, org_id: int, name: str | None) -> "Connection | None":
        """Without a name, the default one."""
        if name:
            return first(cls, "org_id = %s AND name = %s", [org_id, name])
        return first(cls, 'org_id = %s ORDER BY "default" DESC, id', [org_id])

    @property
    def api_key(self) -> str:
        return decrypt(self.encrypted_key)

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.encrypted_key = encrypt(key)

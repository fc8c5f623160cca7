import httpx
from django.conf import settings
from django.db import models

from studio.core.network import lists
from studio.core.orgs.encryption import decrypt
from studio.core.orgs.models.orgs import Org
from studio.core.outbound import port_of


class Secret(models.Model):
    """A key or password for another system. Nobody can read it back, and it goes only to its hosts."""

    org = models.ForeignKey(Org, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=60)
    encrypted_value = models.TextField()
    hosts = models.JSONField(default=list)
    changed = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_secret_of_a_name")]

    def __str__(self) -> str:
        return self.name

    def reveal(self) -> str:
        return decrypt(self.encrypted_value)

    def objection_to(self, url: httpx.URL) -> str:
        """Why it may not be sent there; empty if it may."""
        host, port = url.raw_host.decode(), port_of(url)
        if not lists(self.hosts, host, port):
            return f"The secret {self.name} may be sent only to {', '.join(self.hosts)}."
        if url.scheme != "https" and not lists(settings.ALLOWED_PRIVATE_HOSTS, host, port):
            return f"The secret {self.name} needs an https:// address: others could read it on the way."
        return ""

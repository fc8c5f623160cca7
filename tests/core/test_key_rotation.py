from io import StringIO

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.core.management import call_command

from studio.core.orgs import rotation
from studio.core.orgs.encryption import decrypt, encrypt, keys
from studio.core.orgs.models import Connection, Secret, Skill


@pytest.fixture
def stored(org, admin, settings, tmp_path):
    """Stores one of each thing that is encrypted, and gives a function that reads them all."""
    settings.ENCRYPTION_KEY_FILE = tmp_path / "keys"
    settings.ENCRYPTION_KEY_FILE.write_text("old")
    Connection.objects.create(org=org, name="main", model="m", encrypted_key=encrypt("model key"))
    Secret.objects.create(org=org, name="erp", encrypted_value=encrypt("erp key"))
    Skill.objects.create(org=org, name="unlisted column", instructions=encrypt("later model"))
    TOTP.activate(admin.user, "SEED")
    RecoveryCodes.activate(admin.user)

    def read():
        data = {name: value for each in admin.user.authenticator_set.all() for name, value in each.data.items()}
        tokens = [Skill.objects.get().instructions, data["secret"], data["seed"]]
        return [Connection.objects.get().api_key, Secret.objects.get().reveal(), *map(decrypt, tokens)]

    return read


def rotate():
    printed = StringIO()
    call_command("rotate_key", stdout=printed)
    return printed.getvalue()


def test_an_interrupted_rotation_loses_nothing_and_a_finished_one_needs_no_old_key(stored, settings, monkeypatch):
    before, rotated = stored(), rotation.Rotation._rotated

    def stop_part_way(self, value, place):
        if self.moved.total() == 2:
            raise KeyboardInterrupt
        return rotated(self, value, place)

    with monkeypatch.context() as patch:
        patch.setattr(rotation.Rotation, "_rotated", stop_part_way)
        with pytest.raises(KeyboardInterrupt):
            rotate()
    assert stored() == before
    assert "Encrypted 5 in all" in rotate()
    assert settings.ENCRYPTION_KEY_FILE.stat().st_mode & 0o077 == 0
    settings.ENCRYPTION_KEY_FILE.write_text(keys()[0])
    assert stored() == before


def test_keys_from_the_environment_are_the_operators_to_add(stored, settings, org):
    before = stored()
    settings.ENCRYPTION_KEYS = ["lost"]
    foreign = Connection.objects.create(org=org, name="other", model="m", encrypted_key=encrypt("unreadable"))
    settings.ENCRYPTION_KEYS = ["new", "old"]
    assert "orgs.Connection.encrypted_key: 1 that no key opens" in rotate()
    foreign.delete()
    settings.ENCRYPTION_KEYS = ["new"]
    assert stored() == before

import io
import subprocess

import pytest
from botocore.stub import ANY, Stubber
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from studio.ops import startup
from studio.ops.s3 import Bucket
from tests.served import MANAGE, Served


@pytest.fixture
def installed(db, settings):
    settings.ENCRYPTION_KEYS = ["old"]
    startup.join_installation()


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("SECRET_KEY", "another", "STUDIO_SECRET_KEY"),
        ("ENCRYPTION_KEYS", ["another"], "STUDIO_ENCRYPTION_KEYS"),
        ("MEDIA_ROOT", "another-folder", "STUDIO_S3_BUCKET"),
    ],
)
def test_a_process_with_other_keys_or_files_is_refused(installed, settings, setting, value, advice):
    startup.join_installation()
    setattr(settings, setting, value)
    with pytest.raises(CommandError, match=advice):
        startup.join_installation()


def test_an_old_key_can_be_dropped_only_after_rotation(installed, settings):
    settings.ENCRYPTION_KEYS = ["new", "old"]
    startup.join_installation()
    for too_few in (["old"], ["new"]):
        settings.ENCRYPTION_KEYS = too_few
        with pytest.raises(CommandError, match="do not open"):
            startup.join_installation()
    settings.ENCRYPTION_KEYS = ["new", "old"]
    call_command("rotate_key", stdout=io.StringIO())
    settings.ENCRYPTION_KEYS = ["new"]
    startup.join_installation()


def test_keys_changed_on_purpose_can_be_adopted(installed, settings):
    settings.SECRET_KEY, settings.ENCRYPTION_KEYS = "another", ["another"]
    with pytest.raises(CommandError, match="adopt_keys"):
        call_command("create_org", "acme", email="admin@acme.example")
    call_command("adopt_keys", stdout=io.StringIO())
    startup.join_installation()


def test_an_older_release_leaves_a_newer_database_alone(db):
    MigrationRecorder(connection).record_applied("runs", "0099_later")
    with pytest.raises(CommandError, match="newer release"):
        startup.migrate()


def test_processes_that_start_together_migrate_once(tmp_path):
    with Served(tmp_path) as studio:
        commands = [["migrate", "--skip-checks"], ["create_org", "acme", "--email", "admin@acme.example"]]
        started = [subprocess.Popen([*MANAGE, *each], env=studio.environment) for each in commands]
        assert [process.wait() for process in started] == [0, 0]


def test_a_setting_that_is_not_a_number_is_named(tmp_path):
    refused = Served(tmp_path, STUDIO_CONTEXT_THRESHOLD="80%").manage("check", check=False)
    assert refused.stderr == "STUDIO_CONTEXT_THRESHOLD must be a number, not “80%”.\n"


def test_the_bucket_overwrites_nothing_and_makes_nothing_public():
    bucket = Bucket(bucket_name="studio", access_key="key", secret_key="secret", endpoint_url="http://127.0.0.1:1")
    with Stubber(bucket.connection.meta.client) as store:
        store.add_response("head_object", {})
        store.add_client_error("head_object", http_status_code=404)
        private = {"Bucket": "studio", "Key": ANY, "Body": ANY, "ContentType": "application/octet-stream"}
        store.add_response("put_object", {}, private)
        assert bucket.save("runs/page.html", ContentFile(b"<p>")) != "runs/page.html"
        store.assert_no_pending_responses()

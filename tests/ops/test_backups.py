import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection

from studio.core.orgs.models import Org, Skill
from studio.ops import identity
from studio.ops.backups import rows
from tests.desk import reconcile
from tests.model_server import call, complete

pytestmark = pytest.mark.django_db(transaction=True)


def manage(*arguments):
    return call_command(*map(str, arguments), stdout=io.StringIO())


def contents():
    kept = [model for model in apps.get_models() if model._meta.app_label != "sessions"]
    return {model._meta.label: repr(list(model._base_manager.order_by("pk").values_list())) for model in kept}


@pytest.fixture
def archive(tmp_path, settings):
    settings.MEDIA_ROOT = tmp_path / "files"
    return tmp_path / "studio.zip"


@pytest.fixture
def move_house(tmp_path, settings):
    def move():
        call_command("flush", interactive=False, reset_sequences=True)
        settings.MEDIA_ROOT, settings.SECRET_KEY = tmp_path / "elsewhere", "another"

    return move


def test_a_restored_studio_is_the_same_and_its_paused_runs_finish(lab, admin, api, signed_in, archive, move_house):
    api(admin).post("/secrets", {"name": "erp", "value": "open-sesame", "hosts": ["erp.example"]})
    lab.findings()
    lab.owner.post("/tables/findings/rows", {"rows": [{"ref": "tab\t\\N \\ “é”\n", "amount": "0.10"}, {"ref": None}]})
    desk = reconcile(lab, "ref,amount / a,1.00 / b,2.00", "ref,amount / a,1.00")
    asking = lab.run(call("__pause_for_human__", question="Go on?"), complete("Done."))
    deleted = Skill.objects.create(org=lab.org, name="gone").pk
    Skill.objects.all().delete()
    session = signed_in(admin).session.session_key
    manage("backup", archive)
    before = contents()
    move_house()
    manage("restore", archive)
    assert {name for name, held in contents().items() if held != before[name]} == {"ops.Installation"}
    assert identity.key_problems() + identity.storage_problems() == []
    assert lab.org.secrets.get().reveal() == "open-sesame"
    assert Skill.objects.create(org=lab.org, name="new").pk > deleted
    assert desk.sign_off()["status"] == lab.decide(asking, "answer", text="Yes.")["status"] == "completed"
    with zipfile.ZipFile(archive) as opened:
        everything = b"".join(map(opened.read, opened.namelist()))
    assert not any(secret.encode() in everything for secret in ("open-sesame", session, *identity.keys()))
    assert archive.stat().st_mode & 0o077 == 0


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(org, archive, move_house, monkeypatch):
    def write():
        Skill.objects.create(org=Org.objects.create(slug=f"later-{Org.objects.count()}"), name="later")
        connection.close()

    def dump_after_a_write(table, file, dump=rows.dump):
        with ThreadPoolExecutor() as other_process:
            other_process.submit(write).result()
        return dump(table, file)

    monkeypatch.setattr(rows, "dump", dump_after_a_write)
    manage("backup", archive)
    move_house()
    manage("restore", archive)
    assert (Org.objects.get(), Skill.objects.count()) == (org, 0)


def test_nothing_is_overwritten_and_nothing_half_restored(org, archive, move_house, settings):
    manage("backup", archive)
    for command, refusal in (("backup", "exists already"), ("restore", "not empty")):
        with pytest.raises(CommandError, match=refusal):
            manage(command, archive)
    move_house()
    whole, damaged = archive.read_bytes(), archive.with_name("damaged.zip")
    inside = whole.index(b"rows/orgs_org.jsonl") + 60
    for content in (whole[:-100], whole[:inside] + b"damage" + whole[inside + 6 :]):
        damaged.write_bytes(content)
        with pytest.raises(CommandError, match="damaged, or is not a backup"):
            manage("restore", damaged)
    settings.ENCRYPTION_KEYS = ["another"]
    with pytest.raises(CommandError, match="need the encryption keys"):
        manage("restore", archive)
    assert not Org.objects.exists()
    manage("restore", archive, "--without-keys")
    assert (Org.objects.get(), identity.key_problems()) == (org, [])

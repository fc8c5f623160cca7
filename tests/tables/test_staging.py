import random
import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from tables import history, planning
from tables.definitions import delete_table
from tables.edits import delete_rows, edit_row
from tables.models import Change, PastRow, Row
from tables.storage import live
from tables.writes import prepare

pytestmark = pytest.mark.usefixtures("tiny_chunks")


def rows(refs, amount):
    return [{"ref": ref, "amount": amount} for ref in refs]


def amounts(ledger):
    found = ledger.query(limit=1000)
    assert found["count"] == len(found["rows"]) == live(ledger.table).count()
    return {row["ref"]: int(row["amount"]) for row in found["rows"]}


def staged(ledger, refs, amount, operation="upsert", token="step"):
    write = prepare(ledger.table, rows(refs, amount), operation)
    write.stage(token)
    return write


def test_staged_rows_appear_all_at_once_and_as_one_record(ledger, drain):
    ledger.write(rows("abcd", 1))
    write = staged(ledger, "bcdefgh", 2)
    assert Row.objects.count() == 11
    assert amounts(ledger) == dict.fromkeys("abcd", 1)
    assert write.commit(run_id="run_1") == {"inserted": 4, "updated": 3}
    assert amounts(ledger) == {"a": 1} | dict.fromkeys("bcdefgh", 2)
    drain()
    assert amounts(ledger) == {"a": 1} | dict.fromkeys("bcdefgh", 2)
    assert (Row.objects.count(), PastRow.objects.count(), history.changes_of(ledger.table).count()) == (8, 3, 2)


def test_staging_carries_on_after_a_crash_and_beside_a_stale_worker(ledger, monkeypatch):
    stale, store = prepare(ledger.table, rows("abcdefg", 1), "insert"), planning.store

    def crash_on_the_second_chunk(table, change, frame):
        store(table, change, frame)
        if change.staged:
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(planning, "store", crash_on_the_second_chunk)
        with pytest.raises(SystemExit):
            stale.stage("step")
    assert Row.objects.count() == 3
    fresh = staged(ledger, "abcdefg", 1, "insert")
    stale.stage("step")
    assert fresh.commit() == {"inserted": 7, "updated": 0}
    stale.stage("step")
    assert Row.objects.count() == len(amounts(ledger)) == 7


def test_a_token_reused_for_other_rows_writes_the_other_rows(ledger):
    staged(ledger, "abc", 500)
    staged(ledger, "abc", 50).commit()
    assert amounts(ledger) == dict.fromkeys("abc", 50)


def test_a_commit_that_is_rolled_back_can_be_made_again(ledger):
    write = staged(ledger, "abcd", 1)
    with transaction.atomic():
        write.commit()
        transaction.set_rollback(True)
    assert amounts(ledger) == {}
    assert write.commit()["inserted"] == len(amounts(ledger)) == 4


def test_a_key_taken_during_staging_fails_an_insert_whole(ledger):
    write = staged(ledger, "abcd", 1, "insert")
    ledger.write(rows("c", 9))
    with pytest.raises(ValueError, match=r"Row 3.*exists already"):
        write.commit()
    assert amounts(ledger) == {"c": 9}


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_writes_act_as_if_made_in_the_order_of_their_commits(ledger, owner, drain, seed):
    dice, expected, waiting = random.Random(seed), {}, []
    for step in range(25):
        refs, move = dice.sample("abcdefghij", dice.randint(1, 7)), dice.random()
        if move < 0.35:
            waiting.append((staged(ledger, refs, step, token=str(step)), dict.fromkeys(refs, step)))
        elif move < 0.65 and waiting:
            write, values = waiting.pop(dice.randrange(len(waiting)))
            assert write.commit()["inserted"] == len(values.keys() - expected.keys())
            expected |= values
        elif move < 0.8:
            delete_rows(ledger.table, keys=[{"ref": refs[0]}])
            expected.pop(refs[0], None)
        elif move < 0.95 and expected and refs[0] not in expected:
            row = live(ledger.table).order_by("number").first()
            edit_row(ledger.table, row.number, {"ref": refs[0]}, revision=row.revision, user=owner.user)
            expected[refs[0]] = expected.pop(row.data["c1"])
        else:
            drain()
        assert amounts(ledger) == expected


def test_abandoned_staging_is_swept_away_and_can_still_commit(ledger, drain):
    write = staged(ledger, "abcd", 1)
    Change.objects.update(due_at=timezone.now())
    drain()
    assert Row.objects.count() == 4
    Change.objects.update(due_at=timezone.now(), at=timezone.now() - timedelta(hours=2))
    drain()
    assert (Row.objects.count(), Change.objects.count()) == (0, 0)
    assert write.commit()["inserted"] == len(amounts(ledger)) == 4


def test_deleting_a_table_leaves_nothing_behind(ledger, make_table, owner, drain):
    other = make_table({"x": "text"}, name="other")
    other.write([{"x": "stays"}])
    ledger.write(rows("ab", 1))
    staged(ledger, "abcd", 2).commit()
    write = staged(ledger, "xyz", 3)
    delete_table(owner, ledger.table)
    with pytest.raises(ValueError, match="has been deleted"):
        write.commit()
    drain()
    assert (Row.objects.count(), PastRow.objects.count(), Change.objects.count()) == (1, 0, 1)


@pytest.mark.django_db(transaction=True)
def test_of_racing_inserts_of_one_key_exactly_one_lands(ledger):
    racers = [staged(ledger, ["shared", f"a{n}", f"b{n}"], n, "insert", str(n)) for n in range(4)]
    start, refusals = threading.Barrier(4), []

    def race(write):
        start.wait()
        try:
            write.commit()
        except ValueError as error:
            refusals.append(error)
        finally:
            connection.close()

    threads = [threading.Thread(target=race, args=(write,)) for write in racers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(refusals), len(amounts(ledger))) == (3, 3)

import os
import socket
import threading
import time
from contextlib import suppress

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from runs.engine.tree import new_child
from runs.engine.work import Work
from runs.models import Run, Step
from studio.core.batches import Batch
from studio.core.jobs.connections import guard_connections
from studio.core.jobs.lease import Lease, LeaseLost
from studio.core.orgs.models import Org
from studio.core.statements import insert, select, update, update_or_raise

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def other_connection():
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no connection to lose.")
    with connection.Database.connect(**connection.get_connection_params(), autocommit=True) as other:
        yield other


def rename(org, name):
    update(Org, {"pk": org.pk}, {"name": name})


def raise_cap(org):
    update(Org, {"pk": org.pk}, monthly_cap_nano=1)


def in_a_batch(*writes):
    with Batch().atomic():
        for write in writes:
            write()


def test_writes_keep_their_place_among_queries_and_savepoints(lab):
    with Batch().atomic():
        rename(lab.org, "First")
        assert Org.objects.get().name == "First"
        rename(lab.org, "Second")
        with transaction.atomic():
            rename(lab.org, "Undone")
            transaction.set_rollback(True)
        assert select("SELECT name FROM orgs_org", []) == [("Second",)]
        other = insert(Org(slug="other", name="Last"), later=True)
    assert dict(Org.objects.values_list("pk", "name")) == {lab.org.pk: "Second", other.pk: "Last"}


@pytest.mark.parametrize("before", [object, lambda: select("SELECT 1", [])], ids=["at once", "after a read"])
@pytest.mark.parametrize(
    ("error", "failing"),
    [
        (IntegrityError, lambda: insert(Org(slug="acme", name="Twin"), later=True)),
        (LookupError, lambda: update_or_raise(LookupError, Org, {"pk": -1}, {"name": "Nobody"})),
    ],
)
def test_a_late_error_undoes_the_batch_and_leaves_the_connection_usable(lab, before, error, failing):
    committed = []
    with pytest.raises(error):
        in_a_batch(
            before, lambda: transaction.on_commit(lambda: committed.append(1)), lambda: rename(lab.org, "No"), failing
        )
    assert (select("SELECT name FROM orgs_org", []), committed) == ([(lab.org.name,)], [])


def test_a_stale_worker_of_a_child_run_writes_nothing(lab):
    work = Work(*Lease.claim(Run, lab.launch()))
    step = work.add_step(kind=Step.Kind.WORKFLOW, iteration=1)
    _, stale = Lease.claim(Run, work.commit(lambda: new_child(work.run, step, work.plan, "Child")).pk)
    lab.lapse_leases()
    assert Lease.claim(Run, stale.pk)
    with pytest.raises(LeaseLost):
        stale.commit(lambda: rename(lab.org, "Stale"))
    assert Org.objects.get().name == lab.org.name


def test_values_larger_than_a_socket_and_lists_of_any_length_arrive_whole(lab):
    rules = "Zürich 100%s {} ' \\ $1\n" * 200_000
    with Batch().atomic():
        update(Org, {"pk": lab.org.pk}, {"rules": rules})
        for length in (0, 1, 500):
            found = select("SELECT rules FROM orgs_org WHERE id IN ({})", [[lab.org.pk] * length])
            assert found == [(rules,)] * bool(length)


def test_a_connection_that_died_before_a_commit_costs_only_a_retry(lab, other_connection):
    _, lease = Lease.claim(Run, lab.launch())
    lease.commit(lambda: raise_cap(lab.org))
    other_connection.execute("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
    lease.commit(lambda: raise_cap(lab.org))
    assert Org.objects.get().monthly_cap_nano == lab.org.monthly_cap_nano + 2


def test_a_commit_cut_off_while_it_waits_for_a_lock_is_made_again_and_once(lab, other_connection):
    _, lease = Lease.claim(Run, lab.launch())
    ours, tries = connection.connection.info.backend_pid, []
    other_connection.execute("BEGIN")
    other_connection.execute("SELECT 1 FROM orgs_org FOR NO KEY UPDATE")

    def cut_off():
        while not other_connection.execute("SELECT pg_blocking_pids(%s)", [ours]).fetchone()[0]:
            time.sleep(0.01)
        other_connection.execute("SELECT pg_terminate_backend(%s, 5000)", [ours])
        other_connection.execute("ROLLBACK")

    def write():
        tries.append(select("SELECT 1", []))
        raise_cap(lab.org)

    (cutter := threading.Thread(target=cut_off, daemon=True)).start()
    lease.commit(write)
    cutter.join()
    assert (len(tries), Org.objects.get().monthly_cap_nano) == (2, lab.org.monthly_cap_nano + 1)


def test_the_pool_lends_no_connection_that_the_server_has_just_closed(lab, other_connection):
    guard_connections()
    for _ in range(2 * connection.pool.max_size):
        connection.close()
        assert Org.objects.exists()
    connection.close()
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    assert other_connection.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}").fetchall()
    assert Org.objects.exists()


@pytest.mark.parametrize("last", ["SELECT 1", "SELECT 'never sent before'"])
def test_a_connection_that_died_after_the_last_read_costs_only_a_retry(lab, other_connection, last):
    _, lease = Lease.claim(Run, lab.launch())
    lease.commit(lambda: (select("SELECT 1", []), raise_cap(lab.org)))
    doomed = [connection.connection.info.backend_pid]

    def write():
        select("SELECT 1", [])
        if doomed:
            other_connection.execute("SELECT pg_terminate_backend(%s, 5000)", [doomed.pop()])
        raise_cap(lab.org)
        select(last, [], for_locks=True)

    lease.commit(write)
    assert Org.objects.get().monthly_cap_nano == lab.org.monthly_cap_nano + 2


def lose_the_next_answer_as_a_pooler_would():
    place, (near, far) = connection.connection.fileno(), socket.socketpair()
    server = socket.socket(fileno=os.dup(place))
    near.setblocking(False)
    server.settimeout(10)
    os.dup2(near.fileno(), place)
    error = b"SFATAL\0C08P01\0Mserver conn crashed?\0\0"

    def relay():
        with near, far, server:
            server.sendall(far.recv(65536))
            server.recv(65536)
            far.sendall(b"E" + (len(error) + 4).to_bytes(4, "big") + error)

    threading.Thread(target=relay, daemon=True).start()


def test_a_commit_whose_answer_a_pooler_lost_is_not_made_again(lab, other_connection):
    if other_connection.pgconn.ssl_in_use:
        pytest.skip("The stand-in for a pooler does not speak TLS.")
    _, lease = Lease.claim(Run, lab.launch())
    lease.commit(lambda: (select("SELECT 1", []), raise_cap(lab.org)))
    faults = [lose_the_next_answer_as_a_pooler_would]

    def write():
        select("SELECT 1", [])
        raise_cap(lab.org)
        if faults:
            faults.pop()()

    with suppress(OperationalError):
        lease.commit(write)
    assert Org.objects.get().monthly_cap_nano == lab.org.monthly_cap_nano + 2


def test_a_lone_statement_that_fails_as_it_commits_raises_its_own_error(lab):
    with pytest.raises(IntegrityError):
        insert(Step(run_id="run_nowhere", number=1, iteration=1))
    assert select("SELECT id FROM runs_step", []) == []


def test_a_stale_worker_takes_no_lock_ahead_of_its_heir(lab, other_connection):
    _, stale = Lease.claim(Run, lab.launch())
    lab.lapse_leases()
    assert Lease.claim(Run, stale.pk)
    ours, free = connection.connection.info.backend_pid, []
    other_connection.execute("BEGIN")
    other_connection.execute("SELECT 1 FROM runs_run FOR NO KEY UPDATE")

    def heir():
        while not other_connection.execute("SELECT pg_blocking_pids(%s)", [ours]).fetchone()[0]:
            time.sleep(0.01)
        free.extend(other_connection.execute("SELECT id FROM orgs_org FOR NO KEY UPDATE SKIP LOCKED"))
        other_connection.execute("ROLLBACK")

    (thread := threading.Thread(target=heir, daemon=True)).start()
    with pytest.raises(LeaseLost):
        stale.commit(lambda: (raise_cap(lab.org), update(Run, {"pk": stale.pk}, llm_calls=1)))
    thread.join()
    assert free == [(lab.org.pk,)]

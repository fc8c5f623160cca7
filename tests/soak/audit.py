"""What must hold once the soak has ended. The model server and the other systems are the witnesses."""

from collections import Counter

from django.db.models import Sum

from runs.models import LIVE, Call, Month, Run, Seat
from studio.core.money import to_dollars, to_nano
from tables.models import Table
from tests.soak.office import DOLLARS_PER_MILLION, MOST_CALLS

WRITES = {"pay": ["row", "payment"], "refund": ["row", "refund"], "batch": ["row"], "reconcile": ["row"], "endless": []}


def audit(office):
    """Prints the figures, and returns each broken promise."""
    runs, calls = Run.objects.filter(org__slug=office.slug), Call.objects.filter(org__slug=office.slug)
    roots = {run.pk: run for run in runs.filter(parent=None).defer("plan")}
    months = Month.objects.filter(org__slug=office.slug)
    ledger = months.filter(case=None).aggregate(sum=Sum("spent_nano"))["sum"]
    sent, received = DOLLARS_PER_MILLION.values()
    billed = 1000 * (office.model.billed.input_tokens * sent + office.model.billed.output_tokens * received)
    made, wanted = _writes_made(office), _writes_wanted(office, roots)
    counted = calls.aggregate(sum=Sum("charged_nano"))["sum"], sum(run.charged_nano for run in roots.values())
    broken = {
        "runs lost or doubled": roots.keys() ^ office.launched.keys(),
        "runs stuck": list(runs.filter(status__in=LIVE)),
        "runs that ended wrongly": [
            (run.pk, run.stop_reason) for run in roots.values() if not _ended_well(office, run)
        ],
        "writes doubled": [write for write, count in made.items() if count > 1],
        "writes lost": wanted - made.keys(),
        "runs past their cap": list(runs.filter(case__slug="endless", llm_calls__gt=MOST_CALLS)),
        "monthly cap crossed": office.cap and max(ledger, billed) > to_nano(office.cap) and [ledger, billed],
        "reservations left": [*calls.filter(state="reserved"), *months.exclude(reserved_nano=0), *Seat.objects.all()],
        "ledger below the model's count": ledger < billed and [ledger, billed],
        "calls not recorded": calls.count() < len(office.model.requests) and [calls.count()],
        "totals that disagree": set(counted) != {ledger} and [ledger, *counted],
    }
    print(f"{office.slug}: {dict(Counter(run.status for run in roots.values()))}, {runs.count() - len(roots)} children")
    print(
        f"  {len(office.model.requests)} model requests; calls {dict(Counter(calls.values_list('state', flat=True)))}"
    )
    print(f"  ledger ${to_dollars(ledger)}, billed ${to_dollars(billed)}, cap {office.cap and f'${office.cap}'}")
    asked = runs.filter(reviews__kind="unknown_outcome").count()
    print(f"  writes {dict(Counter(kind for kind, _ in made.elements()))}; {asked} unknown outcomes put to people")
    return [
        f"{office.slug}: {what}: {len(found)}, such as {list(found)[:3]}" for what, found in broken.items() if found
    ]


def _ended_well(office, run):
    case, _ = office.launched.get(run.pk, ("", ""))
    if run.status == "budget_exceeded":
        return case == "endless" or (office.cap and "monthly cap" in run.stop_reason)
    return run.status == "completed"


def _writes_made(office):
    count = Table.objects.get(org__slug=office.slug, name="log").row_count
    pages = (office.admin.get("/tables/log/rows", offset=offset, limit=500) for offset in range(0, count + 1, 500))
    made = Counter(("row", row["ref"]) for page in pages for row in page["items"])
    for kind, system in (("payment", office.payments), ("refund", office.refunds)):
        made.update((kind, effect.json["ref"]) for effect in system.effects)
    return made


def _writes_wanted(office, roots):
    completed = [
        office.launched[pk] for pk, run in roots.items() if run.status == "completed" and pk in office.launched
    ]
    return {(kind, ref) for case, ref in completed for kind in WRITES[case]}

"""Installing a ready-made case, and running it on its sample files."""

import hashlib
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import Http404

from documents.models import Document
from documents.uploads import store
from runs.actions.defining import define
from runs.engine.launch import launch
from runs.models import Action, Match, Run
from studio.catalog.cases import bank, duplicate_payments, invoice_pdfs, supplier_statement, three_way
from studio.catalog.entry import Entry, Sample, SampleFile
from studio.core.cases.models import Case
from studio.core.orgs.models import Member, Org
from studio.editor.publishing import create_case, publish
from tables.definitions import create_table

CATALOG = {
    module.ENTRY.slug: module.ENTRY
    for module in (three_way, bank, supplier_statement, duplicate_payments, invoice_pdfs)
}


def entry_of(slug: str) -> Entry:
    if slug not in CATALOG:
        raise Http404(f"The catalog has: {', '.join(CATALOG)}.")
    entry: Entry = CATALOG[slug]
    return entry


def install(member: Member, slug: str) -> Case:
    """Adds and publishes the case, with its tables and tools. One that is there already stays as its owners left it."""
    member.require("edit")
    entry, org = entry_of(slug), member.org
    with transaction.atomic():
        # So that two clicks at once install it once.
        Org.objects.select_for_update(no_key=True).get(pk=org.pk)
        if case := org.cases.filter(slug=slug).first():
            return case
        for table in entry.tables:
            if not org.tables.filter(name=table.name).exists():
                create_table(member, table)
        for tool in entry.tools:
            held = Action.objects.filter(org=org, name=tool.name).first()
            if held is None:
                define(member, tool)
            elif not (held.requires_approval and held.table and held.table.name == tool.table):
                raise ValidationError(f"This case needs the name “{tool.name}” for its tool, and another tool has it.")
        case = create_case(member, slug, entry.name, entry.content, entry.about)
        publish(member, case, "Installed from the catalog")
    return case


def run_sample(member: Member, slug: str, period: int = 1) -> Run:
    """Installs the case if need be, and launches it on its sample files. Periods count from 1."""
    case, entry = install(member, slug), entry_of(slug)
    samples = entry.samples()
    if not 1 <= period <= len(samples):
        raise ValidationError({"period": f"Choose a period from 1 to {len(samples)}."})
    if period > 1 and not _is_signed_off(case, samples[period - 2]):
        before, this = entry.periods[period - 2 : period]
        raise ValidationError(f"Run {before} and sign it off first: {this} starts from what it leaves open.")
    inputs = {name: _as_input(member, given) for name, given in samples[period - 1].inputs.items()}
    # So that the editor can list their columns and show a match rate.
    files = {name: inputs[name] for name, given in samples[period - 1].inputs.items() if isinstance(given, SampleFile)}
    if not case.samples:
        Case.objects.filter(pk=case.pk).update(samples=files)
    return launch(member.org, None, inputs, case=case, user=member.user)


def _is_signed_off(case: Case, sample: Sample) -> bool:
    closed = Match.objects.filter(run__case=case, carried=True, account=sample.inputs["account"])
    return closed.filter(period=str(sample.inputs["period_end"])).exists()


def _as_input(member: Member, given: SampleFile | list[SampleFile] | str) -> Any:
    if isinstance(given, str):
        return given
    if isinstance(given, list):
        return [_as_input(member, each) for each in given]
    same = Document.objects.filter(org=member.org, name=given.name, sha256=hashlib.sha256(given.content).hexdigest())
    document = same.filter(status=Document.Status.READY, is_archived=False).first()
    return f"doc:{(document or store(member.org, *given, user=member.user, tags=['sample'])).pk}"

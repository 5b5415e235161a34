"""The cell that an entry left behind, worked out from the entry alone."""

from regretless_service.joining.attribution import receipt_of
from regretless_service.joining.opening import opened
from regretless_service.joining.packing import NO_DICTIONARY, cell_of
from regretless_service.joining.rules import Joining
from regretless_service.log.logged_json import subject_of
from regretless_service.log.outcomes import OPENED, REPORT, STEP, Report, Step
from regretless_service.log.records import load_decision
from regretless_service.log.versions import load
from regretless_service.store.cells import Cell, owner_of
from regretless_service.store.log import Entry, body_of, fingerprint_of


def cell_after(entry: Entry) -> Cell | None:
    if entry.kind == REPORT:
        report = load(Report, entry.head)
        return receipt_of(report) if report.receipt else None
    if entry.kind not in (OPENED, STEP):
        return None
    subject, body = subject_of(entry.payload), body_of(entry.payload)
    owner = "" if subject is None else owner_of(subject)
    if entry.kind == STEP:
        step = load(Step, entry.head)
        joining = Joining(step.waiting, step.uptime, 0, step.opened_in(entry), body, owner)
    elif body:
        joining = opened(load_decision(entry.head), fingerprint_of(body), entry.payload, owner)
        joining.sequence = entry.sequence
    else:  # It was erased, so a later step cancels it.
        return None
    return cell_of(joining, NO_DICTIONARY)

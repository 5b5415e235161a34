"""The rows of an export for a decision that has outcomes, and for a reward by subject."""

from typing import Any

from regretless.host import Facts
from regretless_service.admin.span import Span
from regretless_service.log.decisions import Decision
from regretless_service.log.logged_json import values_of
from regretless_service.log.outcomes import Report, Step
from regretless_service.store.log import Entry, body_of

Row = dict[str, Any]


def opened_rows(entry: Entry, decision: Decision, span: Span) -> list[Row]:
    """One for each slot. They teach nothing."""
    assert decision.choice is not None
    shown = [pick.action for pick in decision.picks]
    return [
        {
            "log": Facts(
                kind="decision",
                sequence=entry.sequence,
                time=decision.time,
                event_id=decision.event_id,
                mode=decision.mode,
                group=decision.group,
                model_version=decision.model_version,
                slot=pick.slot,
                earlier=shown[:place] or None,
                action=pick.action,
                probability=pick.probability,
                baseline=pick.baseline,
                distribution=decision.choice.distribution_of(pick),
                window_seconds=decision.rewards.window_seconds,
                settled=span.has_settled(decision),
                has_outcomes=True,
            )
        }
        for place, pick in enumerate(decision.picks)
    ]


def step_rows(entry: Entry, step: Step, span: Span, teaches: bool) -> list[Row]:
    """One for each slot that had a report or a lesson, and for every slot of the last step."""
    waiting, rows = step.waiting, []
    lessons = {lesson.place: lesson for lesson in step.lessons}
    for place, shown in enumerate(waiting.slots):
        gains = [gain for gain in step.gains if gain.place == place]
        if not (gains or place in lessons or waiting.closed_by):
            continue
        facts = Facts(
            kind="outcome",
            sequence=entry.sequence,
            time=waiting.time,
            event_id=waiting.event_id,
            group=waiting.group,
            slot=shown.slot,
            action=shown.action,
            probability=shown.probability,
            rewards=[
                {"time": entry.time, "outcome": each.outcome, "reward": each.value}
                for each in gains
            ],
            window_seconds=waiting.window / 1000,
        )
        if waiting.closed_by:
            facts.closed_by, facts.seen = (
                waiting.closed_by,
                shown.is_seen and not shown.is_cancelled,
            )
            facts.settled = span.covers(waiting.time, step.uptime + waiting.window)
            facts.outcomes, facts.reward = waiting.values_of(shown), waiting.reward_of(shown)
        labels = step.taught_by(lessons[place]) if teaches and place in lessons else {}
        rows.append(labels | {"log": facts})
    return rows


def report_row(entry: Entry, report: Report) -> Row:
    """It teaches nothing. If it was attributed, its decision has a row that does."""
    sent = values_of(body_of(entry.payload)) if entry.payload else {}
    facts = Facts(
        kind="report",
        sequence=entry.sequence,
        time=entry.time,
        event_id=report.event_id,
        group=report.group,
        slot=report.slot,
        action=sent.get("action"),
        outcomes=report.outcomes,
    )
    return {"subject": sent["subject"], "log": facts} if sent else {"log": facts}

"""Notes on figures that look better than the model is."""

from regretless.assembly.pipeline import Pipeline
from regretless.files.exported import note_unsettled
from regretless.files.label_notes import note_spellings
from regretless.files.measures import Measures
from regretless.files.order import FEWEST_ROWS
from regretless.files.rows import Report
from regretless.tasks.trivial import PREVIOUS

_MANY_FEATURES = 8
"""Rows with fewer repeat each other by chance."""
_MANY_REPEATS = 0.1
_NO_BETTER = "the model does no better than the trivial answer"


def note_training(pipeline: Pipeline, report: Report, *, is_shuffled: bool) -> None:
    """Judge the progressive figures."""
    stats = pipeline.stats()
    if pipeline.labels:
        note_spellings(pipeline.labels.names(), report)
    if pipeline.task_name == "bandit":
        report.note(
            "`progressive_reward` is what the log earned, not the model: see `test` and `evaluate`"
        )
        note_unsettled(report)
    if (trivial := stats.get("trivial_loss")) is None or pipeline.version < FEWEST_ROWS:
        return
    loss = stats["progressive_loss"]
    if stats["trivial_answer"] == PREVIOUS and not is_shuffled:
        report.note(
            f"the rows come sorted or in runs: repeating {PREVIOUS} has a loss of {trivial:.3g}. "
            "That flatters the figures, and the model leans to the last rows; see --shuffle"
        )
        return
    if pipeline.task_name == "binary" and not pipeline.is_batch:
        loss, trivial = stats["progressive_log_loss"], stats["trivial_log_loss"]
        _note_never_true(stats["progressive_recall"], stats["trivial_precision"], report)
    if not trivial and pipeline.task_name in ("binary", "multiclass", "regression"):
        report.note("every row has the same label, so the figures say nothing")
    elif loss >= trivial and not pipeline.is_batch:
        report.note(f"in its first pass, {_NO_BETTER}")


def note_measures(measures: Measures, report: Report) -> None:
    """Judge the figures of rows that the model did not learn."""
    doubts = measures.doubts()
    for doubt in doubts:
        report.note(doubt)
    _note_never_true(measures.values().get("recall"), measures.trivial().get("precision"), report)
    if not doubts and not measures.is_better_than_trivial():
        report.note(_NO_BETTER)


def note_copies(pipeline: Pipeline, features_in_a_row: float, report: Report) -> None:
    share = pipeline.taught.repeated_share()
    if share >= _MANY_REPEATS and features_in_a_row >= _MANY_FEATURES:
        report.note(
            f"about {share:.0%} of the rows have the features of an earlier one. If they are "
            "copies, the model is scored on what it has learned, which flatters the figures"
        )


def _note_never_true(recall: float | None, true_share: float | None, report: Report) -> None:
    if recall is not None and true_share is not None and recall < 0.01:
        report.note(
            f"{true_share:.2%} of the labels are true, and the model next to never answers true, "
            "so its error is that of always saying no. Judge it by its log loss and AUC, and "
            "compare its `probability` with a threshold of your own"
        )

"""What a service takes from the engine, beside `errors` and `inputs`, which need no numba.

It is no part of the public API. A service reaches nothing else, so all behind it may move.
"""

from regretless import ahead
from regretless.assembly.label_edits import change_label, check_descriptions, check_label_change
from regretless.assembly.pipeline import Batch, Pipeline
from regretless.assembly.queries import Query
from regretless.assembly.spec import complete, keep_former_values, keeps_learning, upgraded
from regretless.atomic_write import write_atomically
from regretless.catalogue.catalogue import Catalogue, sizes_of
from regretless.catalogue.checks import check_changes, check_interactions
from regretless.embedding.bodies import check_texts, with_embeddings, wording
from regretless.embedding.encoder import Encoder, load_encoder, loaded_encoder
from regretless.evaluation import betting, explanation
from regretless.evaluation.replay import Replay
from regretless.evaluation.scoreboard import Outcome, Scoreboard
from regretless.features.batch import Text
from regretless.features.survey import BatchLimits, item_bounds, survey
from regretless.features.training import Observation, TrainingExample, add_labels
from regretless.files import dsjson_writer, log_table
from regretless.files.arrow import arrow
from regretless.files.log_facts import Facts
from regretless.native import Bytes
from regretless.native.state import room_for
from regretless.saving.model_file import Snapshot, read_spec
from regretless.structures.random import lot_of
from regretless.tasks.bandit.choice import Choice, Pick
from regretless.tasks.bandit.outcome_spec import Budget, is_blended, is_success
from regretless.tasks.bandit.prices import Price, Prices, Quote
from regretless.tasks.bandit.reported import check_outcomes
from regretless.tasks.bandit.slot_checks import slot_ids

__all__ = [
    "Batch",
    "BatchLimits",
    "Budget",
    "Bytes",
    "Catalogue",
    "Choice",
    "Encoder",
    "Facts",
    "Observation",
    "Outcome",
    "Pick",
    "Pipeline",
    "Price",
    "Prices",
    "Query",
    "Quote",
    "Replay",
    "Scoreboard",
    "Snapshot",
    "Text",
    "TrainingExample",
    "add_labels",
    "ahead",
    "arrow",
    "betting",
    "change_label",
    "check_changes",
    "check_descriptions",
    "check_interactions",
    "check_label_change",
    "check_outcomes",
    "check_texts",
    "complete",
    "dsjson_writer",
    "explanation",
    "is_blended",
    "is_success",
    "item_bounds",
    "keep_former_values",
    "keeps_learning",
    "load_encoder",
    "loaded_encoder",
    "log_table",
    "lot_of",
    "read_spec",
    "room_for",
    "sizes_of",
    "slot_ids",
    "survey",
    "upgraded",
    "with_embeddings",
    "wording",
    "write_atomically",
]

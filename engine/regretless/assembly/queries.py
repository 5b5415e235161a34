"""What ties a label to the answer that asked for it under `accuracy`. Its body gains `asked`."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from regretless.assembly.pipeline import Pipeline
from regretless.inputs.requests import LearnRequest
from regretless.inputs.to_json import with_member
from regretless.tasks.triage.gate import UNFAMILIAR

MOST_OPEN = 100_000


class Query(NamedTuple):
    label: str | bool | None
    confidence: float
    probability: float

    @classmethod
    def of(cls, answer: Mapping[str, Any]) -> "Query | None":
        """None unless triage asked for the label of this answer."""
        if not (reason := answer.get("query_reason")):
            return None
        if reason == UNFAMILIAR:
            confidence = 0.0
        elif "labels" in answer:
            confidence = answer["labels"][0]["score"]
        else:
            confidence = max(answer["probability"], 1.0 - answer["probability"])
        return cls(answer["label"], confidence, answer["query_probability"])

    def answered(self, pipeline: Pipeline, body: bytes, label: object) -> bytes:
        """The body that brings its label."""
        is_right = str(label) == str(self.label)
        if not is_right and (labels := pipeline.labels) and len(labels.later_keys):
            is_right = labels.number(str(label)) == labels.number(str(self.label)) >= 0
        asked = self.confidence, self.probability, int(is_right and self.label is not None)
        return with_member(body, "asked", msgspec.json.encode(asked))


class OpenQueries:
    """Those of a `Model`, which has no store. It keeps the latest, and saves none."""

    def __init__(self) -> None:
        self._open: OrderedDict[str | None, Query] = OrderedDict()

    def note(self, answer: Mapping[str, Any]) -> None:
        if query := Query.of(answer):
            self._open[answer["event_id"]] = query
            if len(self._open) > MOST_OPEN:
                self._open.popitem(last=False)

    def answered(self, pipeline: Pipeline, body: bytes, request: LearnRequest) -> bytes:
        query = self._open.get(request.event_id)
        return query.answered(pipeline, body, request.label) if query else body

    def close(self, event_id: str) -> None:
        self._open.pop(event_id, None)

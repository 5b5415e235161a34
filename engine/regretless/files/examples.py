"""From rows to batches that a model has checked and parsed, prepared on a second thread."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import msgspec

from regretless.assembly.pipeline import Batch, Pipeline
from regretless.errors import ExampleError
from regretless.files.rows import FileError, ReadOptions, Report, Rows
from regretless.inputs.requests import LearnRequest, PredictRequest, decode
from regretless.inputs.subject import LearnAbout, PredictAbout

T = TypeVar("T")

ANSWERS = ("label", "labels", "costs", "action", "probability", "reward", "outcomes", "increments")
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_PREDICT = msgspec.json.Decoder(PredictAbout)
_LEARN = msgspec.json.Decoder(LearnAbout)


class Examples(NamedTuple):
    """Rows that passed, and the same as a batch."""

    rows: Rows
    batch: Batch


class Checker:
    """Turns rows into examples for one model, and reports each row that it cannot take."""

    def __init__(self, pipeline: Pipeline, options: ReadOptions, report: Report) -> None:
        self._pipeline = pipeline
        self._options = options
        self._report = report

    def to_learn(self, rows: Rows) -> Examples:
        """The rows that have a label. The others are counted."""
        if not self._outlines_pass(rows):
            rows, _ = self._each(rows, self._labelled)
        return self._parsed(rows, None)

    def to_predict(self, rows: Rows, settings: Mapping[str, Any]) -> Examples:
        """Every row, without its label, and with `settings` such as `k` where it has none."""

        def checked(body: bytes) -> PredictRequest:
            request = decode(_PREDICT, body)
            self._pipeline.check(request)
            return request

        questions = Rows(rows.file, [question(body, settings) for body in rows.bodies], rows.lines)
        questions, requests = self._each(questions, checked)
        for request, line in zip(requests, questions.lines):
            request.event_id = request.event_id or f"line-{line}"  # it seeds a bandit's draw
        return self._parsed(questions, requests)

    def _labelled(self, body: bytes) -> LearnRequest | None:
        request = labelled(body)
        if request is None:
            self._report.unlabelled_rows += 1
        else:
            self._pipeline.check(request)
        return request

    def _outlines_pass(self, rows: Rows) -> bool:
        if rows.outlines is None:
            return False
        try:
            for outline in rows.outlines:
                if (request := labelled(outline)) is None:
                    return False
                self._pipeline.check(request)
        except ExampleError:
            return False
        return True

    def _each(self, rows: Rows, check: Callable[[bytes], T | None]) -> tuple[Rows, list[T]]:
        bodies, lines, requests = [], [], []
        for body, line in zip(rows.bodies, rows.lines):
            try:
                request = check(body)
            except ExampleError as error:
                self._report.reject(FileError(str(error), rows.file, line), self._options)
                continue
            if request is not None:
                bodies.append(body)
                lines.append(line)
                requests.append(request)
        return Rows(rows.file, bodies, lines), requests

    def _parsed(self, rows: Rows, requests: list[PredictRequest] | None) -> Examples:
        while True:
            try:
                return Examples(rows, self._pipeline.parse(rows.bodies, requests))
            except ExampleError as error:
                at = error.item or 0
                self._report.reject(FileError(str(error), rows.file, rows.lines[at]), self._options)
                rows = Rows(rows.file, _without(rows.bodies, at), _without(rows.lines, at))
                requests = requests and _without(requests, at)


def labelled(body: bytes) -> LearnRequest | None:
    """A row decoded, or None if it has no label."""
    request = decode(_LEARN, body)
    return request if any(getattr(request, name) is not None for name in ANSWERS) else None


def question(body: bytes, settings: Mapping[str, Any]) -> bytes:
    """The `/predict` body that asks about a row. Costs limit the choice to the classes listed."""
    fields: dict[str, Any] = _FIELDS.decode(body)
    costs = msgspec.json.decode(fields.get("costs", b"null"))
    if isinstance(costs, dict) and "actions" not in fields:
        fields.setdefault("candidates", list(costs))
    for name in (*ANSWERS, "weight", "slot", "earlier"):
        fields.pop(name, None)
    return msgspec.json.encode({**settings, **fields})


def _without(items: Iterable[T], position: int) -> list[T]:
    return [item for at, item in enumerate(items) if at != position]


def read_ahead(items: Iterator[T], most: int = 2) -> Generator[T]:
    """Produce `items` on a second thread, a few ahead of the caller, who also gets its errors."""
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(maxsize=most)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                if abandoned.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    # A daemon, since nothing can interrupt a read of standard input.
    threading.Thread(target=produce, name="regretless-reader", daemon=True).start()
    try:
        while (entry := ready.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get_nowait()

"""Request bodies in, a batch out; or an error that names the field and the fix."""

import itertools
import threading
from collections.abc import Sequence

import numpy as np

from regretless.errors import ExampleError, LimitError, MalformedError, pointer_to
from regretless.features import json_scan as faults
from regretless.features.batch import Batch
from regretless.features.feature_spec import FeatureRules
from regretless.features.json_scan import OBJECT, JsonScan
from regretless.features.reader import Reader
from regretless.features.text import normalize
from regretless.inputs.limits import LARGEST_NUMBER, Limits

_thread = threading.local()


def parse(
    bodies: Sequence[bytes], rules: FeatureRules, limits: Limits, kind: type = Reader
) -> Batch:
    """Read JSON objects with a `kind` of reader, with the GIL released. Any thread may call it."""
    if not hasattr(_thread, kind.__name__):
        setattr(_thread, kind.__name__, kind())
    reader: Reader = getattr(_thread, kind.__name__)
    offsets = np.array([0, *itertools.accumulate(map(len, bodies))], np.int64)
    # The body and its `features` are two levels, and an action's features lie two deeper.
    bounds = (limits.nesting + 3, limits.features, limits.crossed_features)

    def read() -> tuple[Batch, bytearray]:
        batch, text = Batch(), bytearray().join(bodies)
        item = reader.read(np.frombuffer(text, np.uint8), offsets, rules, bounds, batch)
        if item >= 0:
            error = _explain(reader.scan, limits)
            error.item = item
            raise error
        return batch, text

    batch, text = read()
    foreign = reader.foreign
    if foreign.count == 0:
        return batch
    spans = foreign.spans[: 2 * foreign.count].reshape(-1, 2).tolist()
    normal = [normalize(bytes(text[start:end])) for start, end in spans]
    foreign.text = np.frombuffer(bytearray().join(normal), np.uint8)
    foreign.offsets = np.array([0, *itertools.accumulate(map(len, normal))])
    foreign.is_ready = True
    try:
        return read()[0]
    finally:
        foreign.is_ready = False


def _explain(scan: JsonScan, limits: Limits) -> ExampleError:
    kind, detail = {
        faults.MALFORMED: (MalformedError, "the example is not a well-formed JSON object"),
        faults.TOO_DEEP: (LimitError, f"features may be nested at most {limits.nesting} deep"),
        faults.NOT_AN_OBJECT: (ExampleError, 'features must be an object, such as {"age": 31}'),
        faults.MIXED_LIST: (
            ExampleError,
            "this list mixes kinds: send only numbers, only strings or only objects",
        ),
        faults.TOO_LARGE: (
            ExampleError,
            f"a number must lie within ±{LARGEST_NUMBER:g}: scale it down, or, if it is an id, "
            "send it as a string or name its field in the spec's `features.categorical`",
        ),
        faults.TOO_MANY: (LimitError, f"an example may have at most {limits.features} features"),
        faults.TOO_MANY_CROSSED: (
            LimitError,
            f"crossing gives more than the {limits.crossed_features} features allowed: "
            "send fewer features or actions, or cross fewer fields",
        ),
    }[scan.fault]
    return kind(detail, _pointer(scan, scan.culprit))


def _pointer(scan: JsonScan, target: int) -> str:
    """The path from the root of the scan to a node."""
    kinds, nexts, node = scan.kinds, scan.nexts, 0
    path: list[str | int] = []
    while node != target:
        is_object = int(kinds[node] == OBJECT)
        child, position = node + 1, 0
        while nexts[child + is_object] <= target:
            child, position = nexts[child + is_object], position + 1
        if is_object:
            name = scan.text[scan.starts[child] : scan.ends[child]]
            path.append(name.tobytes().decode(errors="replace"))
        else:
            path.append(position)
        node = child + is_object
    return pointer_to(*path)

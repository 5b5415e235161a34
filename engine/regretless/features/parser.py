"""Request bodies in, a batch out; or an error that names the field and the fix."""

import itertools
import threading
from collections.abc import Sequence

import numpy as np

from regretless.errors import ExampleError, LimitError, MalformedError, pointer_to
from regretless.features import json_scan as faults
from regretless.features.batch import Batch, Text
from regretless.features.feature_spec import FeatureRules
from regretless.features.fields import Foreign
from regretless.features.json_scan import OBJECT, JsonScan
from regretless.features.normal_form import normalize
from regretless.features.reader import Reader
from regretless.features.survey import item_bounds, survey
from regretless.inputs.limits import LARGEST_NUMBER, Limits
from regretless.native import Bytes, Integers

_thread = threading.local()


def parse(
    bodies: Sequence[bytes], rules: FeatureRules, limits: Limits, kind: type = Reader
) -> Batch:
    """Read JSON objects with a `kind` of reader, with the GIL released. Any thread may call it."""
    offsets = np.array([0, *itertools.accumulate(map(len, bodies))], np.int64)
    if not bodies:  # Parsing nothing is how all that parsing needs is compiled.
        survey(b"", Limits())
        item_bounds(b"", 0)
    elif offsets[-1] > 2 * limits.values:  # A value takes two bytes or more.
        _survey_each(bodies, limits)
    if not hasattr(_thread, kind.__name__):
        setattr(_thread, kind.__name__, kind())
    reader: Reader = getattr(_thread, kind.__name__)
    # The body and its `features` are two levels, and an action's features lie two deeper.
    bounds = (limits.nesting + 3, limits.features, limits.crossed_features)

    def read() -> Batch:
        batch, text = Batch(), np.frombuffer(bytearray().join(bodies), np.uint8)
        if (item := reader.read(text, offsets, rules, bounds, batch)) >= 0:
            raise _explain(reader.scan, limits, item)
        if (vectors := reader.vectors).is_lacking:
            batch._texts = [
                Text(item, key, str(text.data[start:end], "utf-8", "replace"), bool(is_name))
                for item, key, start, end, is_name in (
                    vectors.texts[: 5 * vectors.text_count].reshape(-1, 5).tolist()
                )
            ]
        return batch

    foreign = reader.foreign
    try:
        batch = read()
        if foreign.count == 0:
            return batch
        del batch
        _normalize(foreign, reader.scan.text, offsets, limits)
        foreign.is_ready = True
        try:
            return read()
        finally:
            foreign.is_ready = False
    finally:
        if reader.is_large:
            delattr(_thread, kind.__name__)


def _survey_each(bodies: Sequence[bytes], limits: Limits) -> None:
    for item, body in enumerate(bodies):
        if len(body) > 2 * limits.values and (found := survey(bytes(body), limits)):
            raise type(found)(found.detail, found.pointer, item=item)


def _normalize(foreign: Foreign, text: Bytes, offsets: Integers, limits: Limits) -> None:
    """Give `foreign` its texts, up to the first that takes an item past its limit."""
    starts, ends = foreign.spans[: 2 * foreign.count].reshape(-1, 2).T
    items = offsets.searchsorted(starts).tolist()
    sent, normal, sizes = text.data, bytearray(), np.zeros(foreign.count + 1, np.int64)
    current, left = -1, 0
    for at, (item, start, end) in enumerate(zip(items, starts.tolist(), ends.tolist()), 1):
        if item != current:
            current, left = item, limits.text_bytes
        normal += (one := normalize(bytes(sent[start:end]), left))
        sizes[at] = len(one)
        if (left := left - len(one)) < 0:
            break
    foreign.text, foreign.offsets = np.frombuffer(normal, np.uint8), sizes.cumsum()


def _explain(scan: JsonScan, limits: Limits, item: int) -> ExampleError:
    kind, detail = {
        faults.MALFORMED: (MalformedError, "the example is not a well-formed JSON object"),
        faults.TOO_DEEP: (LimitError, limits.too_deep()),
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
        faults.TOO_MUCH_TEXT: (
            LimitError,
            f"an example may have at most {limits.text_bytes} bytes of text that is not ASCII",
        ),
    }[scan.fault]
    return kind(detail, _pointer(scan, scan.culprit), item=item)


def _pointer(scan: JsonScan, target: int) -> str:
    """The path from the root of the scan to a node."""
    kinds, nexts, node = scan.kinds.data, scan.nexts.data, 0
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

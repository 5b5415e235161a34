"""Large bodies that a server must refuse, and a gauge of the memory that refusing takes."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SIZE = 15_000_000

MODELS = {
    "bandit": {"task": "bandit", "features": {"text": ["text"]}},
    "tagger": {"task": "sequence"},
}
"""What the bodies are sent to."""


class Refusal(NamedTuple):
    """A call, and what its answer must say."""

    route: str
    body: Callable[[], bytes]
    pointer: str
    words: str

    def send(self, http, body):
        return http.request(*self.route.split(), content=body)


def filled(start, each, end, size=SIZE):
    """Makes a body of about `size` bytes."""
    return lambda: start.encode() + each.encode() * (size // len(each.encode())) + end.encode()


def named(start, end, count):
    """Makes a body with `count` members of distinct names."""
    return lambda: (start + ",".join(f'"{number}":1' for number in range(count)) + end).encode()


def _question(start, each, end, size=SIZE):
    return filled('{"model":"bandit","actions":["a"],' + start, each, end + "}", size)


def _batch(item, last):
    return filled('{"model":"bandit","items":[', item + ",", last + "]}")


_PREDICT, _BATCH, _RANK = "POST /predict", "POST /predict/batch", "POST /personalizer/v1.0/rank"
_VALUES, _FEATURES, _TEXT = "300000 JSON values", "100000 features", "2000000 bytes of text"
_V, _T = '"features":{"v":[', '"features":{"text":"'
_CONTEXT = '{"actions":[{"id":"a"}],"contextFeatures":['
_EMBEDDED = '{"actions":["a","b"],"features":{"v":[' + "-0.123456," * 159 + "1]}}"

REFUSALS = {
    "numbers": Refusal(_PREDICT, _question(_V, "1,", "1]}"), "/features/v", _VALUES),
    "nulls": Refusal(_PREDICT, _question(_V, "null,", "1]}"), "/features/v", _VALUES),
    "empty objects, then NaN": Refusal(
        _PREDICT, _question(_V, "{},", "NaN]}"), "/features/v", _VALUES
    ),
    "long numbers": Refusal(
        _PREDICT, _question(_V, "0." + "1" * 57 + ",", "1]}"), "/features", _FEATURES
    ),
    "nesting": Refusal(_PREDICT, _question(_V, "[", "]}"), "", "at most 32 deep"),
    "actions": Refusal(_PREDICT, filled('{"actions":[', '"ab",', "1]}"), "/actions", _VALUES),
    "exclude": Refusal(_PREDICT, _question('"exclude":[', '"ab",', "1]"), "/exclude", _VALUES),
    "labels": Refusal("POST /learn", filled('{"labels":[', '"ab",', "1]}"), "/labels", _VALUES),
    "tokens": Refusal(_PREDICT, filled('{"tokens":[', "{},", "{}]}"), "/tokens", _VALUES),
    "a long token, then a bad one": Refusal(
        _PREDICT,
        filled('{"model":"tagger","tokens":["', "a", '",{"x":1e99}]}'),
        "/tokens/1/x",
        "must lie within",
    ),
    "words": Refusal(_PREDICT, _question(_T, "a ", '"}'), "/features", _FEATURES),
    "words to normalise": Refusal(_PREDICT, _question(_T, "é ", '"}'), "/features/text", _TEXT),
    "text that normalising lengthens": Refusal(
        _PREDICT, _question(_T, "\ufdfa", '"}', 1_900_000), "/features/text", _TEXT
    ),
    "items": Refusal(_BATCH, _batch("{}", "{}"), "/items", "10000 items"),
    "actions of many items": Refusal(
        _BATCH, _batch('{"actions":[' + '"ab",' * 999 + "1]}", "{}"), "/items", "1100000 values"
    ),
    "a batch that ends in NaN": Refusal(
        _BATCH, _batch(_EMBEDDED, '{"features":{"x":NaN}}'), "/features/x", "no NaN"
    ),
    "a batch whose last item is bad": Refusal(
        _BATCH, _batch(_EMBEDDED, '{"actions":["a"],"features":{"x":[1,"a"]}}'), "/x", "mixes"
    ),
    "subjects": Refusal(
        "POST /erase", filled('{"subjects":[', '"ab",', "1]}"), "/subjects", _VALUES
    ),
    "a question to explain": Refusal(
        "POST /models/bandit/explain", filled("{" + _V, "1,", "1]}}"), "/features/v", _VALUES
    ),
    "a spec": Refusal(
        "PUT /models/new", filled('{"features":{"text":[', '"ab",', '"a"]}}'), "", "262144 bytes"
    ),
    "Personalizer's objects": Refusal(_RANK, filled(_CONTEXT, "{},", "{}]}"), "", _VALUES),
    "Personalizer's names": Refusal(_RANK, named(_CONTEXT + "{", "}]}", 290_000), "", _FEATURES),
}


class Memory:
    """A process's resident memory, in bytes above what it had when this was made. Linux only."""

    def __init__(self, pid):
        self._folder = Path(f"/proc/{pid}")
        (self._folder / "clear_refs").write_text("5")  # which resets the peak
        self._before = self._read("VmRSS")

    def peak(self):
        return self._read("VmHWM") - self._before

    def kept(self):
        return self._read("VmRSS") - self._before

    def _read(self, field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", (self._folder / "status").read_text())[1])

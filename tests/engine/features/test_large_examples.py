"""Counting what a body holds, normalising in pieces, and the library's errors past the limits."""

import functools
import json
import random
import sys
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretless import Model
from regretless.errors import LimitError
from regretless.features import normal_form
from regretless.features.feature_spec import FeatureRules, FeatureSpec
from regretless.features.parser import parse
from regretless.features.survey import BatchLimits, survey
from regretless.inputs.limits import Limits

texts = st.text('"\\[]{},:NaN é', max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.floats(-1e30, 1e30) | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=4),
    max_leaves=15,
)


def count(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(count, inner))


def room_for(values):
    """Limits that allow exactly so many values."""
    odd = values % 2
    return Limits(features=(values - 5 * odd) // 2, actions=odd, labels=0)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(values, st.sampled_from([None, 1]))
def test_values_are_counted_exactly_and_item_by_item(value, indent):
    item = {"features": {"x": value}, "actions": [1, 2, 3]}
    size, body = count(item), json.dumps(item, indent=indent).encode()
    assert survey(body, room_for(size)) is None
    assert isinstance(survey(body, room_for(size - 1)), LimitError)

    batch = json.dumps({"items": [{}, item, item], "model": "m"}, indent=indent).encode()
    assert survey(batch, room_for(size), BatchLimits(3, 13)) is None
    assert survey(batch, room_for(size - 1), BatchLimits(3, 13)).pointer.startswith("/items/1")
    for tight in BatchLimits(2, 13), BatchLimits(3, 12):
        assert survey(batch, room_for(size), tight).pointer == "/items"


def test_any_bytes_can_be_surveyed():
    rng = random.Random(0)
    parts = [*'[[{{]}",:\\ 1', '"items"', '"features"', "NaN", "\xff"]
    for _ in range(20_000):
        body = "".join(rng.choices(parts, k=rng.randrange(60))).encode("latin-1")
        found = survey(body, replace(room_for(10), nesting=1), BatchLimits(3, 8))
        assert found is None or found.detail


def test_normalising_in_pieces_changes_nothing(monkeypatch):
    monkeypatch.setattr(normal_form, "_PIECE", 24)
    rng = random.Random(0)
    letters = "aeßİΣ ﬁǆｶﾞㄱㅏ가\u1100\u1161\u11a8\u0301\u0323\u0345\u0b47\u0b3e\u0f73\ufdfa"
    for _ in range(300):
        text = "".join(rng.choices(letters, k=300))
        whole = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        assert normal_form.normalize(text.encode(), 10**6) == whole.encode()


def test_no_cut_is_made_before_a_character_that_composes_with_the_previous():
    for character in map(chr, range(sys.maxunicode + 1)):
        for later in unicodedata.normalize("NFD", character)[1:]:
            assert normal_form._joins_the_previous(later), hex(ord(later))


def test_each_item_has_its_own_room_for_text():
    rules, limits = FeatureRules(FeatureSpec(text=["t"])), Limits(features=100)

    def body(text):
        return json.dumps({"features": {"t": text}}).encode()

    assert len(parse([body("…" * 600)] * 3, rules, limits)) == 3
    for text in "…" * 700, "⒛" + "\u2057" * 200:
        with pytest.raises(LimitError, match="2000 bytes of text") as raised:
            parse([body("…"), body(text), body("…")], rules, limits)
        assert (raised.value.item, raised.value.pointer) == (1, "/features/t")


@pytest.mark.parametrize(
    ("features", "words"),
    [
        (lambda: {"v": [1] * 400_000}, "/features/v: .* 300000 JSON values"),
        (lambda: {"v": [None] * 400_000}, "/features/v: .* 300000 JSON values"),
        (lambda: {"t": "a " * 400_000}, "100000 features"),
        (lambda: functools.reduce(lambda inner, _: {"a": inner}, range(5000), {}), "32 deep"),
    ],
)
def test_the_library_names_the_same_limits(features, words):
    model = Model({"task": "bandit"})
    with pytest.raises(LimitError, match=words):
        model.predict(features(), actions=["a"])
    assert model.predict({"v": [1]}, actions=["a"])["action"] == "a"

"""JSON to features: what each kind of value means, and that the reader agrees with `json`."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw
from msgspec.json import Decoder

from regretless.errors import ExampleError, LimitError
from regretless.features.feature_spec import FeatureRules, FeatureSpec
from regretless.features.parser import parse
from regretless.inputs.limits import UNLIMITED, Limits
from regretless.inputs.requests import decode


def rows_of(body, limits=UNLIMITED, **spec):
    """Each row as {key: value}."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    rows = parse([body], FeatureRules(FeatureSpec(**spec)), limits).rows
    spans = zip(rows.starts[: rows.row_count], rows.ends)
    return [dict(zip(rows.keys[a:b].tolist(), rows.values[a:b].tolist())) for a, b in spans]


def hashed(features, **spec):
    return rows_of({"features": features}, **spec)[0]


def test_each_kind_of_value():
    assert list(hashed({"age": 31}).values()) == [31]
    assert hashed({"age": 31}).keys() == hashed({"age": -2.5}).keys()
    assert hashed({"a": "x"}).keys() != hashed({"a": "y"}).keys()
    assert hashed({"a": True}).keys() != hashed({"a": False}).keys()
    assert hashed({"a": None, "b": [], "c": {}}) == hashed(None) == {}
    assert sorted(hashed({"v": [3, 0, 5]}).values()) == [0, 3, 5]
    assert hashed({"v": [3, 5]}) != hashed({"v": [5, 3]})
    assert hashed({"bag": ["x", "y", "x"]}) == hashed({"bag": ["y", "x", "x"]})
    assert sorted(hashed({"bag": ["x", "y", "x"]}).values()) == [1, 2]
    assert hashed({"cart": [{"price": 2}, {"price": 3}]}) == hashed({"cart": {"price": 5}})


def test_no_character_in_a_name_is_special():
    similar = [{"a": {"b": "c"}}, {"a.b": "c"}, {"ab": "c"}, {"a": "bc"}, {"a": {"b": {"c": 1}}}]
    similar += [{"a|b": "c"}, {"a:b": "c"}, {"": {"a": {"b": "c"}}}, {"a": "b"}, {"a": {"b": 1}}]
    assert len({key for each in similar for key in hashed(each)}) == len(similar)


def test_a_string_with_white_space_also_gives_its_words():
    assert len(hashed({"title": "Red red　fox"})) == 3
    assert hashed({"title": "fox"}).keys() < hashed({"title": "A Fox!"}).keys()
    assert len(hashed({"title": "red fox"}, categorical=["title"])) == 1


def test_a_categorical_number_is_its_decimal_string():
    spec = {"categorical": ["user.zip"]}
    expected = hashed({"user": {"zip": "100"}})
    assert (
        hashed({"user": {"zip": 100}}, **spec)
        == hashed({"user": {"zip": 100.0}}, **spec)
        == expected
    )
    assert hashed({"id": 10**30}, categorical=["id"]) != hashed(
        {"id": 10**30 + 1}, categorical=["id"]
    )


def test_text_is_normalised_and_has_n_grams():
    def text(value):
        return hashed({"t": value}, text=["t"])

    assert text("STRASSE ﬁve Cafe\u0301") == text("straße five café")
    assert text("Ｆｏｘ") == text("fox")
    assert text("red fox").keys() != text("fox red").keys()
    assert text("東京").keys() < text("東京都に住む").keys()
    assert text("東京").keys() != text("京東").keys()
    assert len(text("żółw")) == 1 + 4
    assert len(text("card").keys() & text("Cards").keys()) == 3
    assert text(" " * 1024 + "card").keys() == text("card").keys() & hashed({"t": "a card"}).keys()


def test_crosses_multiply():
    features = {"a": [2, 3], "b": 5, "c": "x"}
    plain = hashed(features)

    def products(*crosses):
        crossed = hashed(features, crosses=list(crosses))
        return sorted(crossed[key] for key in crossed.keys() - plain.keys())

    assert products(["a", "b"]) == [10, 15]
    assert products(["a", "b", "c"], ["b", "b"]) == [10, 15, 25]
    assert products(["a", "absent"]) == []
    assert products(["*", "b"]) == [5, 10, 15, 25]


def test_a_cross_may_join_the_context_with_an_action():
    body = {"features": {"age": 3}, "actions": [{"id": "x", "features": {"words": 7}}]}
    context, action = rows_of(body, crosses=[["age", "words"]])
    assert (list(context.values()), sorted(action.values())) == ([3], [1, 7, 21])


@pytest.mark.parametrize(
    ("body", "pointer"),
    [
        (b'{"features": {"a/b": {"c": [1, "x"]}}}', "/features/a~1b/c"),
        (b'{"features": {"a": [1, 1e999]}}', "/features/a/1"),
        (b'{"features": [1]}', "/features"),
        (b'{"actions": ["a", {"id": "b", "features": {"n": -1e19}}]}', "/actions/1/features/n"),
    ],
)
def test_a_bad_feature_is_pointed_at(body, pointer):
    with pytest.raises(ExampleError) as raised:
        parse([b"{}", body], FeatureRules(FeatureSpec()), Limits())
    assert (raised.value.item, raised.value.pointer) == (1, pointer)


def test_limits():
    wide = {"features": {"v": [1] * 20}, "actions": ["a", "b"]}
    assert rows_of(wide, Limits(features=22, crossed_features=40))
    for limits in Limits(features=21), Limits(crossed_features=39):
        with pytest.raises(LimitError):
            rows_of(wide, limits)
    with pytest.raises(LimitError, match="cross"):
        rows_of({"features": {"v": [1] * 1000}}, Limits(), crosses=[["v"] * 4])
    with pytest.raises(LimitError, match="nested"):
        rows_of(b'{"features":' + b'{"a":' * 100_000 + b"1" + b"}" * 100_001, Limits())


names = st.text(max_size=4)
numbers = st.floats(-1e15, 1e15) | st.integers(-(10**15), 10**15)
values = st.recursive(
    st.none() | st.booleans() | numbers | st.text() | st.lists(numbers) | st.lists(names),
    lambda inner: st.dictionaries(names, inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(names, values, max_size=5))
def test_every_spelling_of_a_value_reads_alike(features):
    body = {"features": features}
    escaped = json.dumps(body, indent=1, sort_keys=True).encode()
    assert rows_of(escaped) == rows_of(json.dumps(body, ensure_ascii=False).encode())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.from_regex(r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,3})?", fullmatch=True)
)
def test_numbers_agree_with_the_standard_library(numeral):
    body, expected = b'{"features": {"n": %s}}' % numeral.encode(), float(numeral)
    if abs(expected) > 1.000001e15:
        with pytest.raises(ExampleError):
            rows_of(body)
    elif abs(expected) < 0.999999e15:
        assert list(rows_of(body)[0].values()) == [pytest.approx(expected, rel=1e-15, abs=1e-300)]


def attempt(read, body):
    """None if the body is refused."""
    try:
        return read(body)
    except ExampleError:
        return None


def test_mutated_bodies_read_as_the_standard_library_reads_them_or_are_refused():
    rng, outcomes = random.Random(0), Counter()
    seed = (
        rb'{"features":{"a":1,"a":[2,3e-1],"b":{"c":"x\u00e9 \ud83d\ude00\n","c ":true,"d":null}},'
        rb'"actions":["p",7,{"id":"q","features":{"w":-0.5}}],"exclude":["p"],"costs":{"p":1}}'
    )
    for _ in range(5000):
        body = bytearray(seed)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(body))
            body[at : at + rng.randint(0, 3)] = rng.choices(
                b'{}[]",:\\u01-.eabc ', k=rng.randint(0, 2)
            )
        ours = attempt(rows_of, bytes(body))  # It must survive any bytes.
        is_json = attempt(lambda text: decode(Decoder(Raw), text), bytes(body)) is not None
        if not is_json:
            outcomes["not JSON"] += 1
            continue
        standard = json.loads(body)  # Whatever gets as far as the reader is JSON.
        theirs = attempt(rows_of, json.dumps(standard).replace("Infinity", "1e999").encode())
        assert (ours is None) == (theirs is None), body
        assert [pytest.approx(row) for row in ours or ()] == (theirs or [])
        outcomes["refused" if ours is None else "read"] += 1
    assert min(outcomes["read"], outcomes["not JSON"]) > 300
    assert outcomes["refused"]

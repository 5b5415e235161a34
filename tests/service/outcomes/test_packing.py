"""A waiting decision comes out of its cell as it went in."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from regretless_service.joining.packing import NO_DICTIONARY, Dictionary, cell_of, joining_of
from regretless_service.joining.rules import Joining
from regretless_service.log.decisions import Terms
from regretless_service.log.outcomes import Odds, Shown, Tally, Waiting

TEXTS = st.text('":,{}[]\\\0 a1é') | st.text()
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)
)
IDS = TEXTS | st.uuids().flatmap(
    lambda each: st.sampled_from([str(each), each.hex, each.hex.upper()])
)


def joining_for(event_id, features):
    terms = Terms("sale", 1000, 0.0, "sum", True, 1.0, False)
    slots = [Shown("a", 0.5, "b", None, [Tally(300)], is_seen=True)]
    odds = Odds(0.5, 2, 2, 0.5)
    waiting = Waiting(event_id, b"12345678", 7, "online", 3, None, [terms], 9, False, odds, slots)
    request = json.dumps({"features": features}, separators=(",", ":"), ensure_ascii=False)
    return Joining(waiting, 50, 0, 4, request.encode(), "owner")


@settings(derandomize=True, database=None, deadline=None)
@given(IDS, VALUES)
def test_any_id_and_request_come_back_whole(event_id, features):
    joining = joining_for(event_id, features)
    for dictionary in (NO_DICTIONARY, Dictionary.like(joining.waiting, joining.request)):
        assert joining_of(cell_of(joining, dictionary), dictionary, 50) == joining


def test_a_dictionary_keeps_no_value():
    joining = joining_for("visit-77", {"email": "ann@example.com", "tags": ["diabetic", 4711]})
    content = Dictionary.like(joining.waiting, joining.request).content
    assert b"email" in content
    assert not any(each in content for each in (b"visit-77", b"ann@", b"diabetic", b"4711"))

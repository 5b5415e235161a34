"""Matches between actions, in a bracket that is the binary trie of their hashed ids.

A match is named by the prefix that its two sides share, so it keeps its meaning as actions come and
go. An example's actions are sorted by id, which is the order of the trie's leaves.
"""

from regretless.features.example import Example
from regretless.native import compiled
from regretless.structures.hashing import combine

ABOVE_ALL = 64
"""A height that no match has."""


@compiled
def meeting_height(first: int, second: int) -> int:
    """The highest bit in which two ids differ, which is where they meet."""
    bit = ABOVE_ALL - 1
    while bit > 0 and (first ^ second) >> bit == 0:
        bit -= 1
    return bit


@compiled
def add_difference(match: Example, example: Example, plus: int, minus: int, regroup: bool) -> None:
    """Add to `match` the features of the action `plus`, less those of the action `minus`.

    With `regroup` they get groups of their own, so that an id cannot pass for the match's.
    """
    keys, values = example.keys, example.values
    i, plus_end = example.starts[plus + 1], example.ends[plus + 1]
    j, minus_end = example.starts[minus + 1], example.ends[minus + 1]
    while i < plus_end or j < minus_end:  # Each row is sorted by key.
        in_plus = j == minus_end or (i < plus_end and keys[i] <= keys[j])
        in_minus = i == plus_end or (j < minus_end and keys[j] <= keys[i])
        at = i if in_plus else j
        value = (values[i] if in_plus else 0.0) - (values[j] if in_minus else 0.0)
        group = combine(example.groups[at], 0) if regroup else example.groups[at]
        match.add(keys[at], value, group, example.kinds[at])
        i, j = i + in_plus, j + in_minus

"""The features of one position in a sentence: its word, its neighbours and the labels before it.

Stored models depend on `TEMPLATES` and their order: see `regretless.features.HASHING`.
"""

import numpy as np

from regretless.features.example import CATEGORY, CONTEXT, Example
from regretless.features.spelling import LOWER, PATTERN, PREFIX, SHAPE, SUFFIX, TRAITS, WORD
from regretless.native import Integers, Struct, compiled, scratch
from regretless.structures.hashing import combine, key_of

LABEL = TRAITS
"""One more trait, of earlier positions only: the label that was chosen there."""

TEMPLATES = [
    *([(0, trait)] for trait in (WORD, LOWER, SHAPE, PATTERN)),
    *([(0, PREFIX + i)] for i in range(4)),
    *([(0, SUFFIX + i)] for i in range(4)),
    *([(offset, trait)] for offset in (-2, -1, 1, 2) for trait in (LOWER, SHAPE)),
    *([(offset, SUFFIX + 2)] for offset in (-1, 1)),
    [(-1, SHAPE), (1, SHAPE)],
    [(-1, LOWER), (0, LOWER)],
    [(0, LOWER), (1, LOWER)],
    [(-1, SHAPE), (0, SHAPE)],
    [(0, SHAPE), (1, SHAPE)],
    [(-1, LABEL)],
    [(-2, LABEL), (-1, LABEL)],
    [(-1, LABEL), (0, LOWER)],
    [(-1, LABEL), (0, SHAPE)],
]
"""Each is one feature: a trait at an offset from the position, or a pair of them."""

_TABLE = np.array([[*each[0], *each[-1]] for each in TEMPLATES])
_EDGE, _FIELD, _TEMPLATE = map(key_of, ["beyond the sentence", "a neighbour's field", "template"])


@compiled
def _add_templates(sentence: Example, position: int, labels: Integers, out: Example) -> None:
    keys, values, groups, kinds, size = out.keys, out.values, out.groups, out.kinds, out.size
    traits, starts, has_word, rows = (
        sentence.keys,
        sentence.starts,
        sentence.ids,
        sentence.row_count,
    )
    for template in range(len(_TABLE)):
        key = group = _TEMPLATE + template
        is_present = True
        for part in range(0, 4, 2):
            row, trait = position + 1 + _TABLE[template, part], _TABLE[template, part + 1]
            if trait == LABEL and len(labels) == 0:
                is_present = False
            elif row < 1 or row >= rows:
                key = combine(key, _EDGE)
            elif trait == LABEL:
                key = combine(key, labels[row - 1])
            else:
                key = combine(key, traits[starts[row] + trait])
                is_present &= has_word[row] != 0
        keys[size], values[size], groups[size], kinds[size] = key, 1.0, group, CATEGORY
        size += is_present
    out.size = size


class Window(Struct):
    """`look` leaves the features of a position in `state`."""

    state: Example = scratch()

    def look(self, sentence: Example, position: int, labels: Integers) -> None:
        """Take the templates, the context, and the own fields of the token and the two beside it.

        `labels` are those chosen so far. If it is empty, no template with a label is used.
        """
        state, starts, ends = self.state, sentence.starts, sentence.ends
        state.clear()
        state.reserve(len(_TABLE))
        _add_templates(sentence, position, labels, state)
        if ends[CONTEXT] > starts[CONTEXT]:
            state.add_from(sentence, CONTEXT)
        for row in range(max(position, 1), min(position + 3, sentence.row_count)):
            salt = _FIELD + row - position
            for i in range(starts[row] + TRAITS, ends[row]):
                key, group = combine(salt, sentence.keys[i]), combine(salt, sentence.groups[i])
                state.add(key, sentence.values[i], group, sentence.kinds[i])
        state.end_row(0)

"""The `features` part of a spec: fields that get special handling, and crosses."""

from typing import Annotated

import msgspec
import numpy as np

from regretless.errors import SpecError
from regretless.features import HASHING
from regretless.native import Integers, Struct
from regretless.structures.hashing import key_of

TEXT, CATEGORICAL, IN_BAG, EVERY_FIELD = 1, 2, 4, 8
"""A field's marks. Each higher bit stands for one field that a cross names."""

MOST_CROSSED_FIELDS = 50
LONGEST_CROSS = 4

Cross = Annotated[list[str], msgspec.Meta(min_length=2, max_length=LONGEST_CROSS)]


class FeatureSpec(msgspec.Struct, forbid_unknown_fields=True):
    """A field is named by its path, such as `user.bio`; naming an object names all within it."""

    text: list[str] = []
    categorical: list[str] = []
    crosses: Annotated[list[Cross], msgspec.Meta(max_length=1000)] = []
    hashing: int = HASHING

    def extends(self, other: "FeatureSpec") -> bool:
        """Whether it only names more than `other`, so that all other fields are read alike."""
        return (
            self.hashing == other.hashing
            and set(self.text) >= set(other.text)
            and set(self.categorical) >= set(other.categorical)
            and set(map(tuple, self.crosses)) >= set(map(tuple, other.crosses))
        )

    def canonical(self) -> "FeatureSpec":
        """The same spec in a fixed order with no repeats, if it is a possible one."""
        if both := set(self.text) & set(self.categorical):
            raise SpecError(f"`{min(both)}` cannot be both text and categorical", "/features")
        if len({name for cross in self.crosses for name in cross}) > MOST_CROSSED_FIELDS:
            detail = f"crosses may name at most {MOST_CROSSED_FIELDS} different fields"
            raise SpecError(detail, "/features/crosses")
        if self.hashing != HASHING:
            raise SpecError(f"this release knows hashing {HASHING} only", "/features/hashing")
        crosses = sorted({tuple(sorted(cross)) for cross in self.crosses})
        text, categorical = sorted(set(self.text)), sorted(set(self.categorical))
        return FeatureSpec(text, categorical, [list(cross) for cross in crosses], self.hashing)


class FeatureRules(Struct):
    """A `FeatureSpec`, for compiled code."""

    paths: Integers
    marks: Integers
    """The keys of the dotted paths that the spec names, and the marks of each."""
    crosses: Integers
    """For each cross, `LONGEST_CROSS` marks, padded with zeros."""

    def __init__(self, spec: FeatureSpec) -> None:
        crossed = sorted({name for cross in spec.crosses for name in cross} - {"*"})
        bits = {name: EVERY_FIELD << place for place, name in enumerate(crossed, 1)}
        marks = [(name, TEXT) for name in spec.text]
        marks += [(name, CATEGORICAL) for name in spec.categorical] + list(bits.items())
        crosses = np.zeros((len(spec.crosses), LONGEST_CROSS), np.int64)
        for row, cross in zip(crosses, spec.crosses):
            row[: len(cross)] = [bits.get(name, EVERY_FIELD) for name in cross]
        super().__init__(
            paths=[key_of("." + name) for name, _ in marks],
            marks=[mark for _, mark in marks],
            crosses=crosses.ravel(),
        )

    def marks_of(self, path: int) -> int:
        marks = 0
        for i in range(len(self.paths)):
            if self.paths[i] == path:
                marks |= self.marks[i]
        return marks

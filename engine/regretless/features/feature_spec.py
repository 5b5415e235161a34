"""The `features` part of a spec: fields that get special handling, and crosses."""

from typing import Annotated, Any

import msgspec
import numpy as np

from regretless.errors import SpecError
from regretless.features import HASHING
from regretless.native import Integers, Struct
from regretless.structures.hashing import key_of

TEXT, CATEGORICAL, IN_BAG, EMBEDDED, AS_VECTOR, EVERY_FIELD = 1, 2, 4, 8, 16, 32
"""A field's marks. Each higher bit stands for one field that a cross names."""

MOST_CROSSED_FIELDS = 50
LONGEST_CROSS = 4

Cross = Annotated[list[str], msgspec.Meta(min_length=2, max_length=LONGEST_CROSS)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]


class FeatureSpec(msgspec.Struct, forbid_unknown_fields=True):
    """A field is named by its path, such as `user.bio`; naming an object names all within it."""

    text: list[str] = []
    categorical: list[str] = []
    crosses: Annotated[list[Cross], msgspec.Meta(max_length=1000)] = []
    hashing: int = HASHING
    embed: list[str] | None = None
    vectors: list[str] | None = None
    embedding_model: Name | None = None
    embedding_digest: Name | None = None

    def as_stored(self) -> dict[str, Any]:
        """What is off is left out."""
        return {key: each for key, each in msgspec.to_builtins(self).items() if each is not None}

    def extends(self, other: "FeatureSpec") -> bool:
        """Whether it only names more than `other`, so that all other fields are read alike."""
        return (
            self.hashing == other.hashing
            and set(self.text) >= set(other.text)
            and set(self.categorical) >= set(other.categorical)
            and set(self.embed or ()) >= set(other.embed or ())
            and set(self.vectors or ()) >= set(other.vectors or ())
            and other.embedding_digest in (None, self.embedding_digest)
            and set(map(tuple, self.crosses)) >= set(map(tuple, other.crosses))
        )

    def canonical(self) -> "FeatureSpec":
        """The same spec in a fixed order with no repeats, if it is a possible one."""
        if both := set(self.text) & set(self.categorical):
            raise SpecError(f"`{min(both)}` cannot be both text and categorical", "/features")
        if both := {*(self.embed or ()), *(self.vectors or ())} & set(self.categorical):
            detail = f"`{min(both)}` cannot be both read by meaning and categorical"
            raise SpecError(detail, "/features")
        if not self.embed and (self.embedding_model or self.embedding_digest):
            detail = "name the fields that the embedding model is to read"
            raise SpecError(detail, "/features/embed")
        if len({name for cross in self.crosses for name in cross}) > MOST_CROSSED_FIELDS:
            detail = f"crosses may name at most {MOST_CROSSED_FIELDS} different fields"
            raise SpecError(detail, "/features/crosses")
        if not 1 <= self.hashing <= HASHING:
            raise SpecError(f"this release knows hashing 1 to {HASHING}", "/features/hashing")
        crosses = sorted({tuple(sorted(cross)) for cross in self.crosses})
        return msgspec.structs.replace(
            self,
            text=sorted(set(self.text)),
            categorical=sorted(set(self.categorical)),
            crosses=[list(cross) for cross in crosses],
            embed=sorted(set(self.embed or ())) or None,
            vectors=sorted(set(self.vectors or ())) or None,
        )


class FeatureRules(Struct):
    """A `FeatureSpec`, for compiled code."""

    paths: Integers
    marks: Integers
    """The keys of the dotted paths that the spec names, and the marks of each."""
    crosses: Integers
    """For each cross, `LONGEST_CROSS` marks, padded with zeros."""
    hashing: int
    salt: int
    """The key of the embedding model, or 0 if there is none."""

    def __init__(self, spec: FeatureSpec) -> None:
        crossed = sorted({name for cross in spec.crosses for name in cross} - {"*"})
        bits = {name: EVERY_FIELD << place for place, name in enumerate(crossed, 1)}
        marks = [(name, TEXT) for name in spec.text]
        marks += [(name, CATEGORICAL) for name in spec.categorical] + list(bits.items())
        marks += [(name, EMBEDDED | AS_VECTOR) for name in spec.embed or ()]
        marks += [(name, AS_VECTOR) for name in spec.vectors or ()]
        crosses = np.zeros((len(spec.crosses), LONGEST_CROSS), np.int64)
        for row, cross in zip(crosses, spec.crosses):
            row[: len(cross)] = [bits.get(name, EVERY_FIELD) for name in cross]
        super().__init__(
            paths=[key_of("." + name) for name, _ in marks],
            marks=[mark for _, mark in marks],
            crosses=crosses.ravel(),
            hashing=spec.hashing,
            salt=key_of(spec.embedding_digest) if spec.embedding_digest else 0,
        )

    def marks_of(self, path: int) -> int:
        marks = 0
        for i in range(len(self.paths)):
            if self.paths[i] == path:
                marks |= self.marks[i]
        return marks

"""Reads the requests of a sequence model, which alone compiles this.

An item's rows are its context, then one for each token, in order. A token's row is the `TRAITS` of
its word and then, if it is an object, the features of its other fields. The row's id is 0 if there
is no word. Labels keep their order too.
"""

from regretless.features import batch as columns
from regretless.features.batch import Batch
from regretless.features.fields import Foreign
from regretless.features.reader import CONTEXT_ROOT, Reader
from regretless.features.recipe import Recipe
from regretless.features.spelling import TRAITS, Speller
from regretless.features.tape import (
    LIST,
    MALFORMED,
    NULL,
    NUMERAL,
    OBJECT,
    STRING,
    TOO_MANY_CROSSED,
    Tape,
)
from regretless.native import Bytes, Integers, Struct, compiled
from regretless.structures.hashing import EMPTY_TEXT, hash_text, key_of

BEGIN, INSIDE, _DASH = b"BI-"

_TOKEN_ROOT, _WORD = key_of("token"), key_of("word")
_FEATURES, _TOKENS, _LABELS, _WEIGHT = map(key_of, ["features", "tokens", "labels", "weight"])


@compiled
def span_role(text: Bytes, start: int, end: int) -> int:
    """`BEGIN` for a label such as `B-PER`, `INSIDE` for `I-PER`, and otherwise 0."""
    is_marked = end - start > 2 and text[start + 1] == _DASH
    return text[start] | 0 if is_marked and (text[start] == BEGIN or text[start] == INSIDE) else 0


class TokenReader(Struct):
    """It stands in for a `Reader`, and holds one to share its compiled code."""

    fields: Reader
    speller: Speller

    @property
    def tape(self) -> Tape:
        return self.fields.tape

    @property
    def foreign(self) -> Foreign:
        return self.fields.foreign

    @compiled
    def read(
        self,
        text: Bytes,
        offsets: Integers,
        recipe: Recipe,
        limits: tuple[int, int, int],
        batch: Batch,
    ) -> int:
        """Read the bodies between `offsets`. Returns the first bad item, or -1."""
        fields, tape, count = self.fields, self.fields.tape, len(offsets) - 1
        tape.text = batch.text = text
        fields.foreign.count = 0
        batch.allocate(count)
        batch.rows.reserve(len(text) // 10 * TRAITS)
        for item in range(count + 1):
            batch.places[item, columns.ROWS] = batch.rows.row_count
            batch.places[item, columns.LABELS] = batch.names.size
            batch.places[item, columns.SLOTS] = 0
            if item == count:
                break
            tape.read(offsets[item], offsets[item + 1], limits[0])
            fields.features_left, fields.crosses_left = limits[1], limits[2]
            if not tape.fault:
                batch.places[item, columns.ELIGIBLE] = self._read_tokens(recipe, batch)
                self._read_labels(batch)
            if tape.fault:
                return item
            batch.places[item, columns.CANDIDATES] = batch.names.size
            weight = tape.member(0, _WEIGHT)
            is_weighted = tape.kinds[weight] == NUMERAL
            batch.numbers[item, columns.WEIGHT] = tape.numbers[weight] if is_weighted else 1.0
        return -1

    def _read_tokens(self, recipe: Recipe, batch: Batch) -> int:
        fields, tape, rows = self.fields, self.fields.tape, batch.rows
        fields.draft.features.size = 0
        fields.read_row(tape.member(0, _FEATURES), CONTEXT_ROOT, recipe, 0, rows, 0)
        context, tokens = fields.draft.features.size, tape.member(0, _TOKENS)
        count = tape.sizes[tokens] if tape.kinds[tokens] == LIST else 0
        fields.crosses_left -= context * count  # Every token sees the whole context.
        if fields.crosses_left < 0:
            tape.fail(TOO_MANY_CROSSED, tokens)
        text, kinds, starts, ends, token = tape.text, tape.kinds, tape.starts, tape.ends, tokens + 1
        for _ in range(count):
            if tape.fault:
                break
            word = tape.member(token, _WORD) if kinds[token] == OBJECT else token
            has_word = kinds[word] == STRING
            self.speller.add_traits(
                text, starts[word], ends[word] if has_word else starts[word], rows
            )
            if kinds[token] == STRING:
                rows.end_row(1)
            else:
                if has_word:
                    kinds[word] = NULL
                fields.read_row(token, _TOKEN_ROOT, recipe, context, rows, 1 if has_word else 0)
                fields.draft.features.size = context
            token = tape.nexts[token]
        return count

    def _read_labels(self, batch: Batch) -> None:
        """An `I-X` that continues no span of X opens one, so it is read as `B-X`."""
        tape = self.fields.tape
        labels, text, open_span = tape.member(0, _LABELS), tape.text, 0
        for node in range(labels + 1, tape.nexts[labels] if tape.kinds[labels] == LIST else 0):
            if tape.kinds[node] != STRING and tape.kinds[node] != NUMERAL:
                tape.fail(MALFORMED, node)
                return
            key = tape.name(node)
            start, end = tape.starts[node], tape.ends[node]
            role = span_role(text, start, end)
            span = hash_text(EMPTY_TEXT, text, start + 1, end) if role else 0
            if role == INSIDE and span != open_span:
                text[start] = BEGIN
                key = hash_text(EMPTY_TEXT, text, start, end)
            batch.names.add(key, start, end, 0.0)
            open_span = span

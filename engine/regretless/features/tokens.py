"""Reads the requests of a sequence model, which alone compiles this.

An item's rows are its context, then one for each token, in order. A token's row is the `TRAITS` of
its word and then, if it is an object, the features of its other fields. The row's id is 0 if there
is no word. Labels keep their order too.
"""

from regretless.features import batch as columns
from regretless.features.batch import Batch
from regretless.features.feature_spec import FeatureRules
from regretless.features.fields import CONTEXT_ROOT, RESERVED_FEATURES, Foreign
from regretless.features.json_scan import (
    LIST,
    MALFORMED,
    NULL,
    NUMERAL,
    OBJECT,
    STRING,
    TOO_MANY_CROSSED,
    JsonScan,
)
from regretless.features.reader import Reader
from regretless.features.spelling import TRAITS, Speller
from regretless.features.vectors import Vectors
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
    def scan(self) -> JsonScan:
        return self.fields.scan

    @property
    def foreign(self) -> Foreign:
        return self.fields.foreign

    @property
    def vectors(self) -> Vectors:
        return self.fields.vectors

    @property
    def is_large(self) -> bool:
        return self.fields.is_large

    @compiled
    def read(
        self,
        text: Bytes,
        offsets: Integers,
        rules: FeatureRules,
        limits: tuple[int, int, int],
        batch: Batch,
    ) -> int:
        """Read the bodies between `offsets`. Returns the first bad item, or -1."""
        fields, scan, count = self.fields, self.fields.scan, len(offsets) - 1
        scan.text = batch.text = text
        fields.foreign.count = 0
        fields.vectors.start_batch()
        batch.allocate(count)
        batch.rows.reserve(min(len(text) // 10 * TRAITS, RESERVED_FEATURES))
        for item in range(count + 1):
            batch.places[item, columns.ROWS] = batch.rows.row_count
            batch.places[item, columns.LABELS] = batch.names.size
            batch.places[item, columns.SLOTS] = 0
            if item == count:
                break
            fields.scan_item(offsets[item], offsets[item + 1], limits)
            if not scan.fault:
                batch.places[item, columns.ELIGIBLE] = self._read_tokens(rules, batch)
                self._read_labels(batch)
            fields.note_size()
            if scan.fault:
                return item
            batch.places[item, columns.CANDIDATES] = batch.names.size
            weight = scan.member(0, _WEIGHT)
            is_weighted = scan.kinds[weight] == NUMERAL
            batch.numbers[item, columns.WEIGHT] = scan.numbers[weight] if is_weighted else 1.0
        return -1

    def _read_tokens(self, rules: FeatureRules, batch: Batch) -> int:
        fields, scan, rows = self.fields, self.fields.scan, batch.rows
        fields.builder.features.size = 0
        fields.read_row(scan.member(0, _FEATURES), CONTEXT_ROOT, rules, 0, rows, 0)
        context, tokens = fields.builder.features.size, scan.member(0, _TOKENS)
        count = scan.sizes[tokens] if scan.kinds[tokens] == LIST else 0
        fields.crosses_left -= context * count  # Every token sees the whole context.
        if fields.crosses_left < 0:
            scan.fail(TOO_MANY_CROSSED, tokens)
        text, kinds, starts, ends, token = scan.text, scan.kinds, scan.starts, scan.ends, tokens + 1
        for _ in range(count):
            if scan.fault:
                break
            word = scan.member(token, _WORD) if kinds[token] == OBJECT else token
            has_word = kinds[word] == STRING
            self.speller.add_traits(
                text, starts[word], ends[word] if has_word else starts[word], rows
            )
            if kinds[token] == STRING:
                rows.end_row(1)
            else:
                if has_word:
                    kinds[word] = NULL
                fields.read_row(token, _TOKEN_ROOT, rules, context, rows, 1 if has_word else 0)
                fields.builder.features.size = context
            token = scan.nexts[token]
        return count

    def _read_labels(self, batch: Batch) -> None:
        """An `I-X` that continues no span of X opens one, so it is read as `B-X`."""
        scan = self.fields.scan
        labels, text, open_span = scan.member(0, _LABELS), scan.text, 0
        for node in range(labels + 1, scan.nexts[labels] if scan.kinds[labels] == LIST else 0):
            if scan.kinds[node] != STRING and scan.kinds[node] != NUMERAL:
                scan.fail(MALFORMED, node)
                return
            key = scan.name(node)
            start, end = scan.starts[node], scan.ends[node]
            role = span_role(text, start, end)
            span = hash_text(EMPTY_TEXT, text, start + 1, end) if role else 0
            if role == INSIDE and span != open_span:
                text[start] = BEGIN
                key = hash_text(EMPTY_TEXT, text, start, end)
            batch.names.add(key, start, end, 0.0)
            open_span = span

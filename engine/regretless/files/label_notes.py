"""Notes on labels that are probably one and the same, written in two ways."""

import re
import unicodedata
from collections.abc import Iterable

from regretless.files.rows import Report
from regretless.files.values import NUMBER, shown

_MOST_NAMED = 5
_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")  # accents, and no width
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])")


def note_spellings(labels: Iterable[str], report: Report) -> None:
    first: dict[str | float, str] = {}
    pairs = [(one, name) for name in labels if (one := first.setdefault(_core(name), name)) != name]
    for one, other in pairs[:_MOST_NAMED]:
        look_alike = unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)
        quoted = ascii if look_alike else shown
        report.note(
            f"the labels {quoted(one)} and {quoted(other)} differ only in how they are written, "
            "and are learned as two. If they are one, mend the file"
        )
    if len(pairs) > _MOST_NAMED:
        report.note(f"so do {len(pairs) - _MOST_NAMED:,} more pairs of labels")


def _core(label: str) -> str | float:
    """A label without its letter case, accents, spacing, full stop and number format."""
    if not label.isascii():
        label = _UNSEEN.sub("", unicodedata.normalize("NFKD", label)).replace("’", "'")
    label = label.strip().casefold()
    if len(label) < 16 and NUMBER.fullmatch(label):
        return float(label)
    label = label.removesuffix(".") if label[-2:-1].isalpha() else label
    return _BETWEEN_WORDS.sub("", label) if not label[:1].isdigit() else label

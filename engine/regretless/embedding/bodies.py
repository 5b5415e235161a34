"""Bodies that carry the embeddings of their texts, in the form that `features/vectors.py` reads."""

import base64
from collections.abc import Callable, Iterable, Sequence

from regretless.errors import LimitError
from regretless.features.batch import Text
from regretless.features.vectors import MEMBER
from regretless.inputs.to_json import with_member

MOST_TEXTS = 2_000
MOST_CHARACTERS = 100_000
"""In one example, of which the encoder takes a few seconds."""


def check_texts(texts: Iterable[Text]) -> None:
    """Refuse an example that has too much to embed, before any of it is."""
    item, count, size = -1, 0, 0
    for text in texts:
        if text.item != item:
            item, count, size = text.item, 0, 0
        count, size = count + 1, size + len(text.text)
        if count > MOST_TEXTS or size > MOST_CHARACTERS:
            raise LimitError(
                f"an example may have at most {MOST_TEXTS} texts in the fields of `features.embed`,"
                f" with {MOST_CHARACTERS} characters between them: send less",
                "/features",
                item=item,
            )


def wording(text: Text) -> str:
    """What the encoder is given. A label such as `card_lost` or `cardLost` becomes its words."""
    if not text.is_name:
        return text.text
    pairs = zip(" " + text.text, text.text)
    spaced = "".join(" " + one if last.islower() and one.isupper() else one for last, one in pairs)
    return " ".join(spaced.replace("_", " ").replace("-", " ").split())


def with_embeddings(
    bodies: Sequence[bytes], texts: Iterable[Text], embed: Callable[[str], bytes]
) -> list[bytes]:
    """The bodies, of which those that have `texts` gain their embeddings."""
    tables: dict[int, dict[int, bytes]] = {}
    for text in texts:
        tables.setdefault(text.item, {})[text.key] = base64.b64encode(embed(wording(text)))
    resolved = list(bodies)
    for item, table in tables.items():
        members = (b'"%016x":"%b"' % (key % 2**64, table[key]) for key in sorted(table))
        resolved[item] = with_member(bodies[item], MEMBER, b"{%b}" % b",".join(members))
    return resolved

"""Bodies that carry the embeddings of their texts, in the form that `features/vectors.py` reads."""

from collections.abc import Callable, Iterable, Sequence

import msgspec

from regretless.errors import LimitError
from regretless.features.batch import Text
from regretless.features.vectors import MEMBER
from regretless.inputs.to_json import with_member

MOST_TEXTS = 2_000
MOST_CHARACTERS = 100_000
"""In one example, of which the encoder takes a few seconds."""


def check_texts(texts: Iterable[Text], share: float = 1.0) -> None:
    """Refuse an example that has over a `share` of what may be embedded, before any of it is."""
    most_texts, most_characters = max(round(share * MOST_TEXTS), 1), round(share * MOST_CHARACTERS)
    item, count, size = -1, 0, 0
    for text in texts:
        if text.item != item:
            item, count, size = text.item, 0, 0
        count, size = count + 1, size + len(text.text)
        if count > most_texts or size > most_characters:
            raise LimitError(
                f"an example may have at most {most_texts} texts in the fields of `features.embed`,"
                f" with {most_characters} characters between them: send less",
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


def name_of(text: Text) -> str:
    """What its embedding is listed under."""
    return f"{text.key % 2**64:016x}"


def with_embeddings(
    bodies: Sequence[bytes], texts: Iterable[Text], embed: Callable[[str], bytes]
) -> list[bytes]:
    """The bodies, of which those that have `texts` gain their embeddings."""
    tables: dict[int, dict[str, bytes]] = {}
    for text in texts:
        tables.setdefault(text.item, {})[name_of(text)] = embed(wording(text))
    resolved = list(bodies)
    for item, table in tables.items():
        rising = sorted(table, key=lambda name: int(name, 16) ^ 2**63)  # as signed numbers
        listed = msgspec.json.encode({name: table[name] for name in rising})
        resolved[item] = with_member(bodies[item], MEMBER, listed)
    return resolved

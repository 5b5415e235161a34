"""The step of resolving that gives a request the embeddings of its texts.

They are logged with it, so all replicas learn the same numbers, and none embeds a text again.
"""

from collections.abc import Sequence

from regretless.errors import LimitError
from regretless.host import Pipeline, Text, check_texts, with_embeddings, wording
from regretless_service.runtime.embedding import embed, encoder_of
from regretless_service.runtime.engine import measured
from regretless_service.runtime.scheduling import each_in_slices
from regretless_service.serving.requests import Sent

MOST_CHARACTERS = 1_000_000
"""In the different texts of one call. They take the encoder up to a minute."""


async def embedded(pipeline: Pipeline, items: Sequence[Sent], most_features: int) -> Sequence[Sent]:
    """Checked items. All are read before any is embedded, so a refusal is cheap."""
    bodies, requests = [sent.input for sent in items], [sent.request for sent in items]
    texts: list[list[Text]] = []
    async for batch in measured(pipeline, bodies, requests, most_features):
        own: list[list[Text]] = [[] for _ in range(len(batch))]
        for text in batch.texts:
            own[text.item].append(text._replace(item=0))
        texts += own
    await each_in_slices(check_texts, texts)
    different = {wording(text) for own in texts for text in own}
    if sum(map(len, different)) > MOST_CHARACTERS:
        detail = f"a batch may have at most {MOST_CHARACTERS} characters to embed; split it"
        raise LimitError(detail, "/items")
    vectors = await embed(await encoder_of(pipeline.spec), different)

    def resolve(at: int) -> Sent:
        (body,) = with_embeddings([bodies[at]], texts[at], vectors.__getitem__)
        return items[at]._replace(resolved=body) if texts[at] else items[at]

    return await each_in_slices(resolve, range(len(items)))

"""A text is embedded once, where it is resolved. Replicas learn what the log kept."""

import json

import pytest

from harness.workers import worker
from regretless.embedding.encoder import Encoder
from regretless.errors import SpecError
from regretless.host import Replay
from regretless.inputs.label_change import Descriptions
from regretless_service.admin import export, labels, models
from regretless_service.admin.erasure import erase
from regretless_service.admin.span import Span
from regretless_service.errors import SpecConflictError
from regretless_service.joining.packing import WAITING, key_for
from tests.support.tickets import DESCRIPTIONS, EMBED, TAUGHT, UNSEEN

pytestmark = pytest.mark.anyio

ACTIONS = [{"id": label, "features": {"text": text}} for label, text in DESCRIPTIONS.items()]


def without_encoder(monkeypatch):
    for method in ("embed", "recall"):
        monkeypatch.delattr(Encoder, method)


def test_triage_over_http(server):
    name = server.create("multiclass", features=EMBED, accuracy=0.9)
    described = server.post(f"/models/{name}/labels/describe", labels=DESCRIPTIONS)
    assert described["spec"]["features"]["embedding_digest"].startswith("sha256:")
    assert described["spec"]["rewards"]["window_seconds"] == 7 * 86_400
    for text, label in UNSEEN:
        answer = server.post("/predict", model=name, features={"text": text})
        assert (answer["label"], answer["query"], answer["query_reason"]) == (label, True, "unsure")
        lesson = {"features": {"text": text}, "label": label, "event_id": answer["event_id"]}
        statuses = [server.post("/learn", model=name, **lesson)["status"] for _ in range(2)]
        assert statuses == ["accepted", "duplicate"]
    stats = server.stats(name)
    assert (stats["pending"], stats["automation"]["share"]) == (0, 0)
    for body in ({"embeddings": {}}, {"asked": [1, 1, 1]}):
        lesson = {"model": name, "label": "refund"} | body
        assert server.http.post("/learn", json=lesson).status_code == 422
    for body in ({"labels": {}}, {"labels": {"a": " "}}):
        assert server.http.post(f"/models/{name}/labels/describe", json=body).status_code == 422


async def test_a_replica_and_a_replay_need_no_encoder(store_url, monkeypatch):
    async with worker(store_url) as loop, worker(store_url) as other:
        await models.put(loop, "tickets", {"task": "multiclass", "features": EMBED})
        await labels.describe_labels(loop, "tickets", Descriptions(DESCRIPTIONS))
        await models.patch(loop, "default", {"features": EMBED})
        for text, label in TAUGHT:
            await loop.post("/learn", model="tickets", features={"text": text}, label=label)
            answer = await loop.post("/predict", features={"text": text}, actions=ACTIONS)
            await loop.post("/reward", event_id=answer["event_id"], reward=len(text))
        without_encoder(monkeypatch)
        for name in ("tickets", "default"):
            assert await other.digest(name) == await loop.digest(name)
        entries, spec = await loop.entries(), (await loop.record("default")).spec.engine
        replay = Replay([spec])
        rows = export.as_jsonl(entries, Span(("default", ""), "bandit", 1, len(entries), 0, 2**50))
        assert sum(map(replay.add, rows.splitlines())) == len(TAUGHT)


async def test_a_waiting_decision_keeps_only_its_own_vectors_until_it_is_erased(store_url):
    async with worker(store_url) as loop:
        await models.put(loop, "default", {"task": "bandit", "features": EMBED})
        await models.patch(loop, "default", {"outcomes": {"solved": {}}})
        asked = {"features": {"text": UNSEEN[0][0]}, "actions": ACTIONS, "subject": "ada"}
        await loop.post("/predict", **asked, event_id="ticket")

        async def request(model):
            await (transaction := await model.cells.begin()).read(
                [key := key_for(WAITING, "ticket")]
            )
            return json.loads((await transaction.joining(key)).request)

        assert len((await loop.using("default", request))["embeddings"]) == 2
        await erase(loop, ["ada"], ["default"])
        assert not any(b"embeddings" in each.payload + each.head for each in await loop.entries())


async def test_another_embedding_model_is_refused(store_url, tmp_path):
    async with worker(store_url) as loop:
        await models.patch(loop, "default", {"features": EMBED})
        with pytest.raises(SpecError, match="folder"):
            await models.patch(loop, "default", {"features": {"embedding_model": str(tmp_path)}})
        with pytest.raises(SpecConflictError):
            await models.patch(loop, "default", {"features": {"embedding_digest": "sha256:0"}})

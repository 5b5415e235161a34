"""Writes `tests/formats/<version>/`: a sample of everything that this release stores.

    python -m tests.formats.make

Run it once for a release, after raising the version. A released folder is never rewritten: the
tests open them all, which is what keeps users' files working.
"""

import asyncio
import contextlib
import json
import shutil
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import msgspec
import zstandard

from harness.servers import RedisServer
from harness.workers import worker
from regretless import Model, SpecError
from regretless.assembly.spec import complete
from regretless.inputs.catalogue import Interaction, Item, ItemChanges
from regretless.inputs.label_change import Descriptions, Rename
from regretless.registry import REGISTRY
from regretless_service.admin import catalogue, erasure, evaluations, labels, models, snapshots
from regretless_service.admin.description import describe
from regretless_service.backups.file import write_parts
from regretless_service.backups.reading import parts_of
from regretless_service.log.spec_fields import YEAR
from regretless_service.personalizer import configuration, events
from regretless_service.personalizer.call import Call
from tests.engine.streams import every_spec, stream, teach
from tests.formats.imports import run_import
from tests.formats.stores import dump_redis
from tests.support.tickets import DESCRIPTIONS, EMBED, TAUGHT, UNSEEN

FEATURES = {"text": ["title"], "categorical": ["zip"], "crosses": [["left", "right"]]}
KINDS = {
    "category": {"device": "phone"},
    "boolean": {"member": True},
    "number": {"age": 31.5},
    "namespace": {"user": {"home": {"city": "Zürich"}}},
    "vector": {"embedding": [0.5, -1, 2]},
    "bag": {"tags": ["a", "b"]},
    "bag of objects": {"cart": [{"item": "tea"}, {"item": "jam"}]},
    "words": {"bio": "likes green tea"},
    "text": {"title": "Ｓtraße in Streams"},
    "unspaced words": {"bio": "今天天气很好"},
    "long text": {"bio": "tea and more tea " * 70},
    "unspaced text": {"title": "東京都の天気"},
    "categorical": {"zip": 8001},
    "cross": {"left": "x", "right": "y"},
    "odd name": {'a/b~."\\ 😀': "é"},
}


def small_specs():
    """Each task's defaults, each learner, and the rest over `linear`, whose files are small."""
    specs = {f"{task}-default": {"task": task} for task in REGISTRY["task"]}
    for name, spec in every_spec().items():
        if "learner" not in spec:
            specs[name] = spec
            with contextlib.suppress(SpecError):
                specs[name] = complete(spec | {"learner": "linear"})
        elif spec["learner"] not in {complete(each)["learner"]["name"] for each in specs.values()}:
            specs[name] = spec
    return specs


def write_models(folder):
    """A file for each layer and each task's defaults, with answers that it must keep giving."""
    pinned = {}
    for name, spec in small_specs().items():
        model = teach(Model(spec), 60)
        model.save(folder / f"{name}.model")
        questions = [asked for asked, _ in stream(spec["task"], 2, seed=1)]
        answers = [[asked, model.predict(**asked)] for asked in questions]
        pinned[name] = {"stack": model.stack, "version": model.version, "answers": answers}
    return pinned


def write_text_models(folder):
    """Models that have read texts by meaning, and their descriptions."""
    triage = Model({"task": "multiclass", "features": EMBED, "accuracy": 0.9})
    triage.describe_labels(DESCRIPTIONS)
    bandit = Model({"task": "bandit", "features": EMBED})
    actions = [{"id": label, "features": {"text": text}} for label, text in DESCRIPTIONS.items()]
    for text, label in TAUGHT:
        triage.learn({"text": text}, label=label)
        bandit.learn({"text": text}, actions=actions, action=label, probability=1, reward=len(text))
    pinned = {}
    for name, model, fields in (("triage", triage, {}), ("router", bandit, {"actions": actions})):
        model.save(folder / f"{name}.model")
        asked = {"features": {"text": UNSEEN[0][0]}} | fields
        answer = model.predict(**asked)
        pinned[name] = [asked, answer.get("ranking") or answer["labels"]]
    return pinned


def write_hashing(folder):
    """Each kind of feature has a value of its own, which a changed hash could not find again."""
    model = Model({"task": "regression", "learner": "linear", "features": FEATURES})
    for _ in range(40):
        model.learn({}, label=0)
        for value, features in enumerate(KINDS.values(), 1):
            model.learn(features, label=value)
    model.save(folder / "hashing.model")
    return {kind: [features, model.predict(features)["value"]] for kind, features in KINDS.items()}


def write_journal(folder):
    """An import that died with its second batch in flight. Gives that batch's event ids."""
    _, batches = run_import(folder, learned=0, answered=1)
    return batches[1]


def personalizer_call(loop, body):
    return Call(loop, "default", json.dumps(body).encode(), "ranked", None)


async def use_personalizer(loop):
    """Leaves a configuration with fields that only it keeps, and a deferred event."""
    wanted = {
        "rewardWaitTime": "PT4H",
        "modelExportFrequency": "PT1M",
        "logRetentionDays": 90,
        "autoOptimizationStartDate": "2023-09-20T00:00:00Z",
    }
    configured = await configuration.put_configuration(personalizer_call(loop, wanted))
    request = {
        "eventId": "ranked",
        "deferActivation": True,
        "contextFeatures": [{"user": {"tier": "gold"}}, {"tag": "a"}, {"tag": "b"}],
        "actions": [{"id": name, "features": [{"length": len(name)}]} for name in ("red", "blue")],
    }
    answer = await events.rank(personalizer_call(loop, request))
    return {"configuration": configured, "rank": [request, answer]}


async def evaluate(loop):
    """Leaves a what-if job that is done, with its trained candidate."""
    spec = (await describe(loop, "default"))["spec"]
    job, status = await evaluations.start(loop, "default", [spec])
    while status.state == "running":
        await asyncio.sleep(evaluations.BEAT_SECONDS)
        job, status = await evaluations.find(loop, "default", job.id)
    assert status.state == "done", status.error
    return {"candidates": job.specs, "result": msgspec.to_builtins(status.result)}


async def use_catalogue(loop):
    """Leaves a catalogue in checkpoints, and each kind of edit and an open page in the log."""
    await models.put(loop, "shop", {"task": "bandit", "catalogue": {"skip": "shown"}})
    for first in (0, 20):
        features = ({"tags": ["a", f"b {n % 3}"], "price": n / 2} for n in range(first, first + 20))
        items = [Item(first + n, msgspec.Raw(json.dumps(each))) for n, each in enumerate(features)]
        await catalogue.update(loop, "shop", ItemChanges(items, remove=[first - 1]))
        likes = [Interaction(f"visitor-{n % 3}", first + n % 5, 1000 * n) for n in range(9)]
        await catalogue.add_interactions(loop, "shop", likes)
        page = await loop.post("/predict", model="shop", subject="visitor-1", slots=2)
        await loop.post("/reward", model="shop", event_id=page["event_id"], slot=0, reward=1)
        if not first:
            await erasure.erase(loop, ["visitor-0"], ["shop"])


async def use_outcomes(loop):
    """Leaves waiting decisions, prices, a comparison and a sticky decision, around a checkpoint."""
    cost = {"worth": 0, "budget": {"per_decision": 1}}
    sticks_until = time.time() + YEAR
    outcomes = {"revenue": {"aggregate": "sum", "window_seconds": YEAR}, "cost": cost}
    fields = {"holdout": {"share": 0.3, "segments": ["device"]}, "sticky_seconds": YEAR}
    spec = {"task": "bandit", "outcomes": outcomes, "max_share": {"b": 0.3}} | fields
    await models.put(loop, "offers", spec)
    for number in range(24):
        who = {"model": "offers", "subject": f"buyer-{number}"}
        request = who | {"features": {"device": "phone"}, "actions": ["a", "b"]}
        answer = await loop.post("/predict", **request, event_id=f"offer-{number}")
        values = {"revenue": number, "cost": 1 + (answer["action"] == "b")}
        await loop.post("/reward", **who, outcomes=values, reward_id=f"order-{number}")
        if number == 12:
            await loop.checkpoint("offers")
    return {"request": request, "sticks_until": sticks_until}


async def fill_store(url, folder):
    """Leaves entries of every kind, before and after checkpoints, and events in every state."""
    visits = [asked for asked, _ in stream("bandit", 14)]
    async with worker(url) as loop:

        async def decide(event_id, **fields):
            request = visits.pop() | {"event_id": event_id, **fields}
            return request, await loop.post("/predict", **request)

        async def decide_and_reward(event_id, **fields):
            await decide(event_id, **fields)
            await loop.post("/reward", event_id=event_id, reward=len(visits) % 3)

        await models.load_file(loop, "default", (folder / "bandit-mtr.model").read_bytes())
        await models.reset(loop, "default")
        for number in range(4):
            await decide_and_reward(f"early-{number}", subject=f"user-{number}")
        await snapshots.take(loop, "default", "early")
        await erasure.erase(loop, ["user-0"], await loop.context.store.names())
        for number in range(3):
            await decide_and_reward(f"late-{number}", subject="user-1")
        await loop.post("/cancel", event_id="coming")
        pending = [await decide("plain"), await decide("deferred", defer=True)]
        pending.append(await decide("slate", slots=[{"id": "top"}, {"id": "side"}]))
        await loop.post("/reward", event_id="slate", slot="top", reward=1)
        spec = (await describe(loop, "default"))["spec"]
        await models.put(loop, "default", spec | {"rewards": {"aggregate": "sum"}})
        pending.append(await decide("sum"))
        await loop.post("/reward", event_id="sum", reward=1, reward_id="first")
        pinned = {"personalizer": await use_personalizer(loop), "evaluation": await evaluate(loop)}

        await models.load_file(loop, "colours", (folder / "multiclass-default.model").read_bytes())
        example = {"model": "colours", "features": {"colour": "teal"}, "event_id": "known"}
        await loop.post("/learn", **example, label="teal")
        await labels.change_label(loop, "colours", Rename(label="teal", to="cyan"))

        await models.put(
            loop, "tickets", {"task": "multiclass", "features": EMBED, "accuracy": 0.9}
        )
        await labels.describe_labels(loop, "tickets", Descriptions(DESCRIPTIONS))
        ticket = {"model": "tickets", "features": {"text": TAUGHT[0][0]}, "event_id": "ticket"}
        await loop.post("/predict", **ticket)
        await loop.post("/learn", **ticket, label=TAUGHT[0][1])

        await use_catalogue(loop)
        pinned["outcomes"] = await use_outcomes(loop)

        await models.put(loop, "spam", {"task": "binary", "reduction": "active"})
        for event_id in ("labelled", "asked"):
            await loop.post("/predict", model="spam", event_id=event_id)
        await loop.post("/learn", model="spam", event_id="labelled", label=True)

        for model in list(
            loop.cache.loaded.values()
        ):  # so that closing leaves these entries to be replayed
            loop.cache.forget(model.key)
    return pinned | {"pending": pending, "example": example | {"label": "teal"}}


async def pin_store(url):
    """What each model answers, with nothing stored."""
    pinned = {}
    async with worker(url) as loop:
        for name, task in (("default", "bandit"), ("colours", "multiclass"), ("shop", None)):
            with tempfile.TemporaryDirectory() as scratch:
                file = Path(scratch, "model")
                file.write_bytes(await loop.using(name, lambda model: model.to_file()))
                model = Model.load(file)
            asked = {"subject": "visitor-2", "filter": {"price": {"min": 2}}, "event_id": "pinned"}
            asked = next(stream(task, 1, seed=1))[0] if task else asked
            answer = model.predict(**asked)
            answer.pop("actions", None)  # Only the library hands out a catalogue's candidates.
            pinned[name] = {"version": model.version, "answers": [[asked, answer]]}
        for model in list(loop.cache.loaded.values()):
            loop.cache.forget(model.key)
    return pinned


async def write_stores(folder, scratch):
    url = f"sqlite:///{scratch}/store.db"
    pinned = await fill_store(url, folder / "models") | {"models": await pin_store(url)}
    async with worker(url) as loop:
        with (folder / "store.backup").open("wb") as file:
            await write_parts(parts_of(loop.context.store), file)
    (folder / "store.db.zst").write_bytes(zstandard.compress((scratch / "store.db").read_bytes()))
    with RedisServer(scratch / "redis") as server:
        await fill_store(url := server.new_url(), folder / "models")
        (folder / "redis.msgpack.zst").write_bytes(dump_redis(url))
    return pinned


def main():
    target = Path(__file__).with_name(version("regretless"))
    if target.exists():
        sys.exit(f"{target} exists. Raise the version; delete it only if it was never released.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "made")
        (folder / "models").mkdir(parents=True)
        pinned = {"models": write_models(folder / "models"), "hashing": write_hashing(folder)}
        pinned["text"] = write_text_models(folder)
        pinned["store"] = asyncio.run(write_stores(folder, Path(scratch)))
        pinned["import"] = write_journal(folder / "journals")
        (folder / "pinned.json").write_text(json.dumps(pinned) + "\n")
        shutil.copytree(folder, target)


if __name__ == "__main__":
    main()

"""The peer over HTTP: Vowpal Wabbit behind ordinary FastAPI routes, one Redis write a decision."""

import json
import os
import random
import uuid
from typing import Any

import redis.asyncio
import vowpalwabbit
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

FLAGS = "--cb_explore_adf -q ca"

app = FastAPI()
workspace = vowpalwabbit.Workspace(f"{FLAGS} --quiet")
# With the default pool of 100, a stall under load would end in errors.
store = redis.asyncio.from_url(
    os.environ.get("BASELINE_REDIS", "redis://127.0.0.1"), max_connections=1000
)


class Action(BaseModel):
    id: str
    features: dict[str, str | float] = {}


class Predict(BaseModel):
    features: dict[str, str | float] = {}
    actions: list[Action]


class Reward(BaseModel):
    event_id: str
    reward: float


class Ranked(BaseModel):
    id: str
    probability: float


class Decision(BaseModel):
    event_id: str
    action: str
    probability: float
    ranking: list[Ranked]


def words(features: dict[str, Any]) -> str:
    return " ".join(
        f"{name}={value}" if isinstance(value, str) else f"{name}:{value}"
        for name, value in features.items()
    )


def lines_of(call: Predict) -> list[str]:
    actions = [f"|a id={action.id} {words(action.features)}" for action in call.actions]
    return [f"shared |c {words(call.features)}", *actions]


@app.post("/predict", response_model=Decision)
async def predict(call: Predict) -> dict[str, Any]:
    lines = lines_of(call)
    chances = workspace.predict(lines)
    (chosen,) = random.choices(range(len(chances)), chances)
    event_id = uuid.uuid4().hex
    await store.set(event_id, json.dumps([lines, chosen, chances[chosen]]), ex=600)
    return {
        "event_id": event_id,
        "action": call.actions[chosen].id,
        "probability": chances[chosen],
        "ranking": [{"id": a.id, "probability": p} for a, p in zip(call.actions, chances)],
    }


@app.post("/reward")
async def reward(call: Reward) -> dict[str, str]:
    if (stored := await store.getdel(call.event_id)) is None:
        raise HTTPException(404)
    lines, chosen, chance = json.loads(stored)
    lines[chosen + 1] = f"0:{-call.reward}:{chance} {lines[chosen + 1]}"
    workspace.learn(lines)
    return {"status": "accepted"}


@app.get("/readyz")
async def ready() -> None:
    await store.ping()

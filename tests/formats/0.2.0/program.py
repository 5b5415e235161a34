"""A program written against release 0.2.0: what it added to the commands, routes and library.

    python program.py STORE_URL

It must keep running unchanged. It writes its files in the current folder.
"""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

from regretless import Model
from regretless_client import Client

COMMAND = str(Path(sys.executable).with_name("regretless"))
ADMIN, READ, SHOP = (f"{name}-0123456789abcdef" for name in ("admin", "read", "shop"))
FLAGS = """
    --archive archive --auto-snapshot-bytes 100000000
    --max-item-bytes 1048576 --max-batch-features 1000000
"""
ITEMS = [
    {"id": f"sku-{n}", "features": {"aisle": f"a{n % 3}", "price": n}, "value": n}
    for n in range(12)
]
OUTCOMES = {
    "click": {"worth": 0.05, "learn_at": "window_end"},
    "revenue": {"window_seconds": 604800, "aggregate": "sum", "range": [0, 2000]},
    "cost": {"worth": 0, "default": None, "budget": {"per_decision": 2}},
}
CATALOGUE = {"candidates": 10, "skip": "liked", "baseline": ["sku-1", "sku-2"]}
HOLDOUT = {"share": 0.1, "segments": ["device"], "stop_if_worse": ["revenue"]}
VISIT = {"device": "phone"}
EMBEDDED = {"embed": ["text"], "embedding_model": "Xenova/all-MiniLM-L6-v2"}
LABELS = {"lost": "My card is lost or stolen", "refund": "I want my money back"}


def has(answer, fields):
    assert set(fields.split()) <= answer.keys(), answer
    return answer


def use_library():
    outcomes = {"click": {"range": [0, 1], "late": True}, "cost": {"budget": {"per_decision": 2}}}
    shop = Model({"task": "bandit", "outcomes": outcomes, "catalogue": CATALOGUE})
    shop.catalogue.update(ITEMS)
    shop.catalogue.add_interactions([{"subject": "ada", "action": "sku-3"}])
    decision = shop.predict(VISIT, subject="ada", filter={"aisle": "a0"})
    assert {each["id"] for each in decision["ranking"]} == {"sku-0", "sku-6", "sku-9"}
    taken = {name: decision[name] for name in ("actions", "action", "probability")}
    shop.learn(VISIT, subject="ada", outcomes={"click": 1, "cost": 1}, **taken)
    shop.catalogue.erase("ada")
    shop.save("shop.model")
    assert len(list(Model.load("shop.model").catalogue)) == len(ITEMS)
    assert shop.catalogue.get("sku-4")["features"]["price"] == 4

    tickets = Model({"task": "multiclass", "features": EMBEDDED})
    tickets.describe_labels(LABELS)
    assert tickets.predict({"text": "somebody took my card"})["label"] == "lost"


def use_client(url):
    with Client(url, model="shop", api_key=ADMIN, model_in_path=True, timeout=240) as client:
        client.create({"task": "bandit", "outcomes": OUTCOMES, "catalogue": CATALOGUE})
        changes = {"holdout": HOLDOUT, "sticky_seconds": 60, "max_share": {"sku-5": 0.5}}
        changed = {each.pointer: (each.from_, each.to) for each in client.update(changes).changed}
        assert changed["/sticky_seconds"][1] == 60
        assert client.update_catalogue(ITEMS).total == len(ITEMS)
        assert client.update_catalogue([], remove=["sku-11"]).total == len(ITEMS) - 1
        client.add_interactions([{"subject": "ada", "action": "sku-3", "time": 1798195200000}])
        page = client.list_items(limit=5)
        assert len(page.items) + len(client.list_items(cursor=page.next).items) == len(ITEMS) - 1
        assert client.get_item("sku-11") is None

        first, again = (
            client.decide(VISIT, subject="ada", filter={"price": {"min": 1}}) for _ in range(2)
        )
        assert (first.sticky, again.sticky, again.action) == (False, True, first.action)
        assert first.group in ("model", "holdout")
        assert client.reward(again.event_id, outcomes={"click": 1}) == "accepted"
        order = {"outcomes": {"revenue": 49.9}, "action": first.action}
        assert client.reward(subject="ada", **order) == "accepted"
        assert client.reward(subject="nobody", **order) == "unattributed"
        has(client.get_decision(first.event_id), "event_id action probability")
        assert len(client.list_decisions(subject="ada", status="open").decisions) == 1
        assert client.end_pending(learn=True) == 1
        lift = client.resume().stats["lift"]
        has(lift, "verdict detail relative absolute groups outcomes segments needed")
        with open("shop.parquet", "wb") as file:
            assert client.export(file, format="parquet") > 0

    with Client(url, model="news", api_key=ADMIN, timeout=240) as client:
        client.create({"task": "bandit", "rewards": {"range": [0, 1]}})
        client.reward(client.decide(VISIT, actions=["a", "b"]).event_id, 1)
        forgetting = client.forget(0, int(1000 * time.time()))
        assert forgetting.forgotten == 1
        assert forgetting.snapshot in [each.name for each in client.list_snapshots()]
        assert client.roll_back(forgetting.snapshot).stats["learned"] == 1


def use_routes(call):
    call("POST /models/shop/predict", {"subject": "bob", "slots": 2}, key=SHOP)
    call("POST /models/news/predict", {"actions": ["a"]}, 403, key=SHOP)
    call("POST /models/shop/predict", {"model": "news"}, 422)
    call("GET /models/shop/decisions?unknown=1", status=422)
    call("GET /models/shop", key=READ)
    call("PATCH /models/shop", {"sticky_seconds": 1}, 403, key=READ)
    call("POST /models/shop/pending/drop")

    flag = call("POST /ofrep/v1/evaluate/flags/shop", {"context": {"targetingKey": "cy"}})
    assert f"sku-{flag['value']}" == flag["variant"]
    has(flag["metadata"], "event_id group")
    flags = call("POST /ofrep/v1/evaluate/flags", {"context": {"targetingKey": "di"}})["flags"]
    assert [each["key"] for each in flags] == ["shop"]

    call("PUT /models/tickets", {"task": "multiclass", "features": EMBEDDED, "accuracy": 0.95}, 201)
    call("POST /models/tickets/labels/describe", {"labels": LABELS})
    ticket = {"features": {"text": "please refund my order"}}
    answer = call("POST /models/tickets/predict", ticket)
    assert (answer["label"], answer["query"]) == ("refund", True)
    call("POST /models/tickets/learn", {"event_id": answer["event_id"], "label": "refund"})
    has(call("GET /models/tickets")["stats"]["automation"], "share accuracy")


def use_commands(url):
    def run(command):
        variables = {"REGRETLESS_URL": url, "REGRETLESS_API_KEY": ADMIN}
        subprocess.run(
            [COMMAND, *command.split()], env=os.environ | variables, check=True, stdout=sys.stderr
        )

    Path("films.csv").write_text("film,genres,note\nm1,comedy|drama,x\nm2,drama,y\n")
    Path("ratings.csv").write_text("user,film,rating,at\nada,m1,5,1798195200\nada,m2,1,1798195201")
    run("catalogue films.csv --model films --id film --split genres=| --ignore note")
    columns = "--subject user --action film --time at --at-least rating=4"
    run(f"interactions ratings.csv --model films {columns}")
    run("export news news.parquet --format parquet")
    run("forget news --from 2020-01-01T00:00:00Z --to 2020-01-02T00:00:00Z")


@contextlib.contextmanager
def serving(store):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {
        "REGRETLESS_ADMIN_KEYS": ADMIN,
        "REGRETLESS_READ_KEYS": READ,
        "REGRETLESS_DECIDE_KEYS": f"{SHOP} shop films-*",
    }
    command = [COMMAND, "serve", "--port", str(port), "--store", store, *FLAGS.split()]
    url = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen(command, env=os.environ | variables) as server,
        httpx.Client(base_url=url, timeout=240, trust_env=False) as http,
    ):
        try:
            while server.poll() is None:
                with contextlib.suppress(httpx.TransportError):
                    if http.get("/readyz").status_code == 200:
                        break
                time.sleep(0.1)
            yield url, http
        finally:
            server.kill()


def main(store):
    use_library()
    with serving(store) as (url, http):

        def call(route, body=None, status=200, key=ADMIN):
            headers = {"Authorization": f"Bearer {key}"}
            response = http.request(*route.split(), json=body, headers=headers)
            assert response.status_code == status, (route, response.text)
            return response.json()

        use_client(url)
        use_routes(call)
        use_commands(url)
    print("all is well")


if __name__ == "__main__":
    main(sys.argv[1])

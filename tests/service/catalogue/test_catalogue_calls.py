"""A catalogue over HTTP, through the client and the commands, on both stores."""

import json

import pytest
from click.testing import CliRunner

from regretless import Model
from regretless_client import AsyncClient, Client, Item, RefusedError
from regretless_service.cli import main

ITEMS = [{"id": f"m{n}", "features": {"aisle": f"a{n % 3}", "price": n}} for n in range(30)]


@pytest.fixture
def shop(server):
    name = server.create(catalogue={"skip": "shown"})
    with Client(server.url, model=name, http=server.http) as client:
        client.update_catalogue(ITEMS)
        yield client


def shown(decision):
    return [slot.action for slot in decision.slots]


def run(client, command, *arguments, status=0):
    flags = ["--url", client.url, "--model", client.model]
    result = CliRunner().invoke(main, [command, *map(str, arguments), *flags])
    assert result.exit_code == status, result.output
    return result.output if status else json.loads(result.stdout)


def test_items_are_paged_read_and_removed(shop):
    odd = [{"id": name, "features": {"text": "é"}} for name in ("a/b c?", "..")]
    update = shop.update_catalogue(odd, remove=["m0", "absent"])
    assert (update.stored, update.total) == (2, 31)
    first = shop.list_items(limit=20)
    second = shop.list_items(cursor=first.next, limit=20)
    assert [*first.items, *second.items] == [Item(**each) for each in ITEMS[1:] + odd]
    assert (second.next, shop.get_item("m0")) == (None, None)
    assert [shop.get_item(each["id"]) for each in odd] == [Item(**each) for each in odd]
    with pytest.raises(RefusedError):
        shop.request("GET", "/models/{model}/catalogue?page=2")


def test_pages_obey_filters_and_never_repeat_and_a_retry_gets_the_last_one_again(shop):
    assert shop.add_interactions({"subject": "ada", "action": id} for id in ("m0", "m99")) == 1
    asked = {"subject": "ada", "slots": 3, "filter": {"aisle": "a0", "price": {"max": 100}}}
    pages = [shop.decide(event_id=f"page-{number}", **asked) for number in range(3)]
    assert sorted(item for page in pages for item in shown(page)) == sorted(
        f"m{n}" for n in range(3, 30, 3)
    )
    with pytest.raises(RefusedError, match="no item is left"):
        shop.decide(**asked)
    assert shop.decide(event_id="page-1", **asked) == pages[1]
    shop.cancel("page-2")
    assert sorted(shown(shop.decide(**asked))) == sorted(shown(pages[2]))
    stats = shop.describe().stats
    assert (stats["decisions"], stats["catalogue"]["shown_items"]) == (4, 9)


def test_a_click_counts_for_the_next_page_and_once_only(shop):
    shop.update({"catalogue": {"skip": "liked"}})
    page = shop.decide(subject="ada", slots=3)
    shop.reward(page.event_id, 1, slot=1)
    offered = {each.id for each in shop.decide(subject="ada").ranking}
    assert {each["id"] for each in ITEMS} - offered == {page.slots[1].action}
    for slot in (0, 2):
        shop.reward(page.event_id, 0, slot=slot)
    stats = shop.describe().stats
    assert (stats["learned"], stats["catalogue"]["interactions"]) == (3, 1)


def test_a_refused_call_changes_nothing(shop, server):
    shop.update({"catalogue": {"limits": {"items": 31}}})
    before = shop.request("GET", "/models/{model}/replica")
    for path, body, pointer in [
        ("catalogue", {"items": [{"id": "x"}, {"id": "y", "features": 1}]}, "/items/1/features"),
        ("catalogue", {"items": [{"id": "x"}, {"id": "y"}]}, "/items"),
        ("catalogue", {"items": [{"id": "x"}] * 10_001}, "/items"),
        ("interactions", {"items": [{"subject": "ada"}]}, "/items/0/action"),
        ("interactions", {"items": [{"subject": 1, "action": 1, "time": -1}]}, "/items/0/time"),
        ("predict", {"filter": {"aisle": "none"}}, "/filter/aisle"),
        ("predict", {"features": {"sizes": [1, "a"]}}, "/features/sizes"),
        ("predict/batch", {"items": [{}, {"slots": 31}]}, "/items/1/slots"),
    ]:
        with pytest.raises(RefusedError) as refusal:
            shop.request("POST", "/models/{model}/" + path, body)
        assert (refusal.value.status // 100, refusal.value.pointer) == (4, pointer)
    assert shop.request("GET", "/models/{model}/replica") == before
    assert server.http.post("/models/default/catalogue", json={}).status_code == 422
    assert server.http.post("/predict", json={"actions": [1], "filter": {}}).status_code == 422


def test_the_client_splits_long_lists_and_points_into_the_whole(shop):
    with pytest.raises(RefusedError) as refusal:
        shop.update_catalogue({"id": number if number != 1500 else ""} for number in range(2000))
    assert refusal.value.pointer == "/items/1500/id"
    likes = ({"subject": f"visitor-{number}", "action": "m1"} for number in range(12_000))
    assert shop.add_interactions(likes) == 0
    assert shop.describe().stats["catalogue"]["subjects"] == 12_000


@pytest.mark.anyio
async def test_the_async_client_falls_back_on_the_baseline(shop):
    async with AsyncClient(shop.url, model=shop.model) as client:
        assert (await client.get_item("m3")).features["price"] == 3
        page = await client.decide(slots=2, baseline=["m7", "m8"], fallback_after=1e-9)
        assert (page.fallback, shown(page)) == (True, ["m7", "m8"])
        with pytest.raises(ValueError, match="baseline"):
            await client.decide(fallback_after=1)


def test_an_apprentice_shows_the_baseline_or_else_the_best_sellers(shop):
    shop.update({"mode": "apprentice"})
    shop.add_interactions({"subject": s, "action": f"m{n}"} for n in (3, 5, 4) for s in range(n))
    assert shown(shop.decide(slots=3)) == ["m5", "m4", "m3"]
    assert shown(shop.decide(slots=3, baseline=["m9"], exclude=["m4"])) == ["m9", "m5", "m3"]


def test_scores_are_explained_even_after_the_item_has_gone(shop):
    shop.add_interactions([{"subject": "bob", "action": "m5"}])
    explained = shop.request("POST", "/models/{model}/explain", {"subject": "ada"})
    assert (explained["target"], explained["features"][0]["name"]) == ("m5", "retrieval.score")
    page = shop.decide(subject="ada", filter={"price": 5})
    shop.update_catalogue(remove=["m5"])
    stored = shop.request("GET", f"/models/{{model}}/decisions/{page.event_id}?explain=true")
    assert (stored["request"]["filter"], stored["explanation"]) == ({"price": 5}, explained)


def test_an_export_has_the_candidates_once_and_trains_the_same_model(shop, tmp_path):
    for number in range(8):
        page = shop.decide({"hour": number}, subject=number, slots=4)
        shop.update_catalogue([{"id": page.action, "features": {"changed": True}}])
        shop.reward_batch(
            {
                "event_id": page.event_id,
                "slot": slot,
                "reward": ((slot + number) % 3 == 0 and 1.0) or 0.0,
            }
            for slot in range(4)
        )
    log, served, trained = (tmp_path / name for name in ("log.jsonl", "served", "trained"))
    with log.open("wb") as lines, served.open("wb") as file:
        shop.export(lines)
        shop.download(file)
    rows = list(map(json.loads, log.read_text().splitlines()))
    assert ["actions" in row for row in rows] == [True, False, False, False] * 8
    spec = json.dumps({"task": "bandit", "catalogue": {"skip": "shown"}})
    result = CliRunner().invoke(main, ["train", str(log), "--spec", spec, "-o", str(trained)])
    assert result.exit_code == 0, result.output
    asked = {"actions": rows[0]["actions"], "features": {"hour": 3}}
    assert Model.load(trained).predict(**asked) == Model.load(served).predict(**asked)
    log.write_text("\n".join(map(json.dumps, rows[:4] + rows[5:])))
    result = CliRunner().invoke(main, ["train", str(log), "--spec", spec, "-o", str(trained)])
    assert "first row of its decision" in result.output


def test_a_model_file_brings_its_catalogue_only_to_a_model_without_items(shop, server, tmp_path):
    shop.add_interactions([{"subject": "ada", "action": "m1"}])
    with (tmp_path / "file").open("w+b") as file:
        shop.download(file)
        assert len(Model.load(file.name).predict(subject="ada")["ranking"]) == 29
        shop.update_catalogue(remove=["m2"])
        other = Client(server.url, model=f"{shop.model}-copy", http=server.http)
        for client, count in (other, 30), (shop, 29):
            file.seek(0)
            figures = client.upload(file).stats["catalogue"]
            assert (figures["items"], figures["interactions"]) == (count, 1)


def test_a_table_keeps_its_codes_and_may_hold_a_flags_values(sqlite_service, tmp_path):
    client = Client(sqlite_service.url, model="coded", http=sqlite_service.http)
    (table := tmp_path / "shops.csv").write_text("id,zip,colour\na,01234,#0a0\nb,99999,#888\n")
    run(client, "catalogue", table, "--value", "colour")
    assert (client.get_item("b").features, client.get_item("b").value) == ({"zip": "99999"}, "#888")


def test_the_commands_load_tables(sqlite_service, tmp_path):
    client = Client(sqlite_service.url, model="loaded", http=sqlite_service.http)
    films, more, ratings = (tmp_path / name for name in ("films.csv", "more.jsonl", "ratings.csv"))
    films.write_text("filmId,Genres,price,url\n007,comedy|drama,4.5,x\n8,drama,,y\n9,,3,z\n")
    flags = "--id", "filmId", "--split", "Genres=|", "--ignore", "url"
    assert "no `id`" in run(client, "catalogue", films, status=1)
    assert run(client, "catalogue", films, *flags)["total"] == 3
    assert client.get_item("007").features == {"Genres": ["comedy", "drama"], "price": 4.5}

    rows = [
        {"id": 8, "features": {"zip": "01"}},
        {"id": 1, "features": {"retrieval": 1}},
        {"id": 9},
    ]
    more.write_text("\n".join(map(json.dumps, rows)))
    assert "line 2" in run(client, "catalogue", more, status=1)
    summary = run(client, "catalogue", more, "--skip-bad-rows", "--remove-others")
    assert summary == {"stored": 2, "removed": 1, "total": 2, "bad_rows": 1}
    assert client.get_item(8).features == {"zip": "01"}

    client.update({"catalogue": {"skip": "liked", "limits": {"history": 1}}})
    ratings.write_text(
        "user,film,rating,time\n1,8,5,2026-03-02T09:30Z\n1,9,4,1000000000\n2,9,1,1\n2,5,5,\n"
    )
    flags = "--subject", "user", "--action", "film", "--at-least", "rating=4"
    summary = run(client, "interactions", ratings, *flags)
    assert summary == {"stored": 3, "unlisted": 1, "bad_rows": 0}
    assert [each.id for each in client.decide(subject="1").ranking] == ["9"]

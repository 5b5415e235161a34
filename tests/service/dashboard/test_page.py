"""The dashboard, as someone at a browser uses it."""

import re

import pytest
from playwright.sync_api import expect

from harness.servers import eventually
from tests.support.dashboard import card, fits_its_width, play

HOSTILE = "<img src=x onerror=document.title='taken'>"


@pytest.fixture(scope="module")
def winning(sqlite_service):
    """A bandit whose verdict is `better`."""
    explore = {"name": "ucb", "floor": 0.3}
    name = sqlite_service.create(explore=explore, rewards={"window_seconds": 3})

    def is_better():
        play(sqlite_service, name, 1)
        return sqlite_service.stats(name)["evaluation"]["verdict"] == "better"

    eventually(is_better, 120)
    return name


def test_the_verdict_comes_with_its_chart_shares_and_join(page, service, winning):
    page.goto(f"{service.url}/#/{winning}")
    expect(card(page, "Verdict")).to_contain_text("Better than your baseline")
    expect(card(page, "Verdict")).to_contain_text("than always taking your first action")
    expect(card(page, "Actions").get_by_role("listitem").first).to_contain_text("winner")
    expect(card(page, "Join rate")).to_contain_text(re.compile(r"\d% have a reward"))
    expect(card(page, "Reward delays")).to_contain_text("%")
    expect(page.locator("polyline")).to_have_count(3)
    expect(page.locator("polygon")).to_have_count(3)
    assert "NaN" not in page.content()

    page.get_by_role("group", name="Mean reward").press("Home")
    expect(page.locator(".readout")).to_contain_text(re.compile(r"\d+ decisions.*Baseline"))
    page.set_viewport_size({"width": 360, "height": 740})
    assert fits_its_width(page)


def test_models_are_listed_and_a_supervised_one_shows_its_measures(page, service, winning):
    name = service.create("multilabel")
    items = [{"features": {"word": f"w{n % 3}"}, "labels": [f"l{n % 3}"]} for n in range(60)]
    service.post("/learn/batch", model=name, items=items)
    page.goto(f"{service.url}/#/{winning}")
    page.get_by_role("navigation", name="Models").get_by_title(name, exact=True).press("Enter")

    precision = service.stats(name)["progressive_precision_at_1"]
    expect(card(page, "Progressive measures")).to_contain_text(f"Precision at 1{precision:.3f}")
    expect(page.locator("polyline")).to_have_count(1)
    page.get_by_role("link", name="Stack").click()
    layers = service.http.get(f"/models/{name}").json()["stack"]
    expect(card(page, "Layers").locator("code")).to_have_text(layers)

    service.http.delete(f"/models/{name}")
    expect(page.get_by_role("alert")).to_contain_text("cannot be shown")


def test_mistakes_are_pointed_out(page, service):
    name = service.create()
    items = [{"features": {"order": f"o{n}"}, "actions": ["a", "b"]} for n in range(300)]
    service.post("/predict/batch", model=name, items=items)
    strays = [{"event_id": f"stray-{n}", "reward": 1} for n in range(10)]
    service.post("/reward/batch", model=name, items=strays)
    page.goto(f"{service.url}/#/{name}")
    for words in ("No decision has had", "No value of order has come twice", "matches no decision"):
        expect(page.get_by_role("status").filter(has_text=words)).to_be_visible()


def test_only_the_pages_own_files_are_served_and_under_a_strict_policy(service):
    policy = service.http.get("/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert not re.search(r"unsafe|http|\*", policy)
    for path in "routes.py", "..%2Froutes.py", "missing.js":
        assert service.http.get(f"/dashboard/{path}").status_code == 404


def test_a_decision_is_explained_and_can_be_tried_again(page, service, winning):
    page.goto(f"{service.url}/#/{winning}/decisions")
    page.locator("summary", has_text="winner").first.press("Enter")
    opened = page.locator("details[open]")
    expect(opened).to_contain_text("winner was shown because")
    expect(opened.get_by_role("listitem").first).to_contain_text("device = ")
    opened.get_by_role("button", name="Try in the playground").click()
    expect(page.get_by_label("Request body")).to_have_value(re.compile('"plain", "winner"'))


def test_hostile_text_stays_text(page, service):
    name = service.create()
    play(service, name, 1, actions=[HOSTILE, HOSTILE + "w" * 150], features={HOSTILE: HOSTILE})
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{service.url}/#/{name}")
    expect(card(page, "Actions")).to_contain_text(HOSTILE)
    assert fits_its_width(page)

    page.get_by_role("link", name="Decisions").click()
    page.locator("summary").first.click()
    expect(page.locator("details[open]")).to_contain_text(f"{HOSTILE} = {HOSTILE}")
    assert fits_its_width(page)
    expect(page.locator("main img")).to_have_count(0)

    page.locator("details[open]").get_by_role("button", name="Try in the playground").click()
    page.get_by_role("button", name="Send").click()
    expect(card(page, "Answer")).to_contain_text(f"It chose {HOSTILE}")
    expect(page.locator("main img")).to_have_count(0)
    assert "taken" not in page.title()


def test_a_holdout_shows_its_lift_by_outcome_and_segment_beside_the_budget(page, service):
    outcomes = {"sale": {}, "cost": {"worth": 0, "budget": {"per_decision": 0.00012}}}
    name = service.create(outcomes=outcomes, holdout={"share": 0.5, "segments": ["device"]})
    for turn in range(2):
        request = {"features": {"device": "phone"}, "actions": ["a" * 200, "b"]}
        items = [request | {"subject": f"{turn} {n}"} for n in range(600)]
        rewards = [
            {
                "event_id": each["event_id"],
                "outcomes": {"sale": int(n % 5 < 2 + (each["group"] == "model")), "cost": 0.000101},
            }
            for n, each in enumerate(
                service.post("/predict/batch", model=name, items=items)["items"]
            )
        ]
        service.post("/reward/batch", model=name, items=rewards)
    page.goto(f"{service.url}/#/{name}")
    lift = service.stats(name)["lift"]["relative"]
    said = "{estimate:+.1%} for each user ({lower:+.1%} to {upper:+.1%}), against a holdout"
    expect(card(page, "Verdict")).to_contain_text(said.format(**lift))
    expect(card(page, "Lift by outcome")).to_contain_text(re.compile(r"sale\+.*Better"))
    expect(card(page, "Lift by device")).to_contain_text("phone+")
    expect(card(page, "Budgets and caps")).to_contain_text("0.000101 of 0.00012")
    page.set_viewport_size({"width": 360, "height": 740})
    assert fits_its_width(page)


def test_a_catalogue_and_the_share_automated_are_shown(page, service):
    shop, triage = service.create(catalogue={}), service.create("multiclass", accuracy=0.9)
    service.post(f"/models/{shop}/catalogue", items=[{"id": n} for n in range(1234)])
    service.post("/predict/batch", model=shop, items=[{"subject": "ada"}] * 10)
    service.post("/learn/batch", model=triage, items=[{"label": "a"}, {"label": "b"}])
    page.goto(f"{service.url}/#/{shop}")
    expect(card(page, "Catalogue")).to_contain_text("1,234 items")
    page.goto(f"{service.url}/#/{triage}")
    expect(card(page, "Automation")).to_contain_text("You asked for90.0%")


def test_decisions_are_found_by_id_or_subject_and_say_why(page, service):
    name = service.create(sticky_seconds=600)
    service.post("/predict/batch", model=name, items=[{"actions": ["a", "b"]}] * 25)
    for event_id in ("first/1", "again"):
        service.post("/predict", model=name, actions=["only"], subject=2**63 - 1, event_id=event_id)
    service.post("/reward", model=name, event_id="again", reward=0.0001)
    page.goto(f"{service.url}/#/{name}/decisions")
    expect(page.locator("details")).to_have_count(20)
    page.get_by_role("button", name="Older").click()
    expect(page.locator("details")).to_have_count(6)

    def search(text):
        page.get_by_label("Event id or subject").fill(text)
        page.get_by_role("button", name="Search").click()
        return page.locator("details[open]")

    expect(search("again")).to_contain_text("only was shown because decisions are sticky")
    expect(search("first/1")).to_contain_text("only was shown because it was the only action")
    expect(search("nobody")).to_have_count(0)
    expect(search(str(2**63 - 1))).to_contain_text(re.compile(r"reward0\.0001 at .*, after"))
    expect(page.locator("details[open] pre")).to_contain_text(f'"subject": {2**63 - 1}')
    page.get_by_role("button", name="Try in the playground").click()
    expect(page.get_by_label("Request body")).to_have_value(re.compile(str(2**63 - 1)))

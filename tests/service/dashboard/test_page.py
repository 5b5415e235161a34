"""The dashboard, as someone at a browser uses it."""

import random
import re
import subprocess

import pytest
from playwright.sync_api import expect

from harness.servers import eventually

HOSTILE = "<img src=x onerror=document.title='taken'>"


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


def play(service, name, rounds, actions=("plain", "winner"), features=None):
    """Rounds of 50 decisions. Only the last action earns anything, and only on a phone."""
    generator = random.Random(0)
    for _ in range(rounds):
        devices = generator.choices(["phone", "phone", "phone", "desktop"], k=50)
        items = [{"features": features or {"device": each}, "actions": actions} for each in devices]
        answers = service.post("/predict/batch", model=name, items=items)["items"]
        rewards = [
            {
                "event_id": answer["event_id"],
                "reward": int(answer["action"] == actions[-1] and device == "phone"),
            }
            for device, answer in zip(devices, answers)
        ]
        service.post("/reward/batch", model=name, items=rewards)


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


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def fits_its_width(page):
    return page.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")


def test_the_verdict_comes_with_its_chart_shares_and_join(page, service, winning):
    page.goto(f"{service.url}/#/{winning}")
    expect(card(page, "Verdict")).to_contain_text("Better than your baseline")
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


def test_the_empty_state_has_commands_that_work_and_then_gives_way(page, service):
    name = service.create()
    page.goto(f"{service.url}/#/{name}")
    expect(page.locator("pre")).to_have_count(2)

    def paste(step):
        command = page.locator("pre").nth(step).inner_text()
        assert command.startswith(f"curl {service.url}/")
        subprocess.run(f"{command} --fail --silent --noproxy '*'", shell=True, check=True)

    paste(0)
    expect(page.get_by_text("Done")).to_be_visible()
    paste(1)
    expect(card(page, "Verdict")).to_contain_text("Too early to tell")
    expect(card(page, "Join rate")).to_contain_text("100.0%")


def test_the_playground_decides_rewards_and_shows_errors(page, service):
    name = service.create()
    page.goto(f"{service.url}/#/{name}/playground")
    page.get_by_role("button", name="Send").click()
    expect(card(page, "Answer")).to_contain_text(re.compile("It chose (news|sports|music)"))
    page.get_by_role("button", name="Reward 1").click()
    expect(card(page, "Answer")).to_contain_text("Reward 1: accepted")

    body, draft = page.get_by_label("Request body"), f'{{"model": "{name}", "actions": []}}'
    body.fill(draft)
    service.post("/learn", model=name, actions=["a"], action="a", probability=1, reward=0)
    expect(page.get_by_text("2 learned")).to_be_visible()
    expect(body).to_be_focused()
    expect(body).to_have_value(draft)
    body.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("422.*/actions"))


def test_mistakes_are_pointed_out(page, service):
    name = service.create()
    items = [{"features": {"order": f"o{n}"}, "actions": ["a", "b"]} for n in range(300)]
    service.post("/predict/batch", model=name, items=items)
    strays = [{"event_id": f"stray-{n}", "reward": 1} for n in range(10)]
    service.post("/reward/batch", model=name, items=strays)
    page.goto(f"{service.url}/#/{name}")
    for words in ("No decision has had", "No value of order has come twice", "matches no decision"):
        expect(page.get_by_role("status").filter(has_text=words)).to_be_visible()


def test_a_key_is_asked_for_kept_in_the_tab_and_forgotten(page, start_server, tmp_path):
    key = "a-key-for-the-dashboard-0123456789"
    keys = {"REGRETLESS_ADMIN_KEYS": key}
    guarded = start_server(f"sqlite:///{tmp_path}/guarded.db", environment=keys)
    page.goto(guarded.url)
    field = page.get_by_label("API key")
    field.fill("not-the-key")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    field.fill(key)
    field.press("Enter")
    expect(page.locator("pre").first).to_contain_text("Bearer $REGRETLESS_API_KEY")

    page.reload()
    expect(page.get_by_role("heading", name="Make the first decision")).to_be_visible()
    assert key not in page.content() + page.url
    page.get_by_role("button", name="Forget key").click()
    expect(field).to_be_visible()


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


def test_a_what_if_run_is_started_promoted_and_rolled_back(page, service):
    name = service.create()
    play(service, name, 1)

    def seed():
        return service.http.get(f"/models/{name}").json()["spec"]["seed"]

    page.goto(f"{service.url}/#/{name}/what-if")
    page.get_by_label("Candidates").fill('[{"seed": 7}]')
    page.get_by_role("button", name="Replay the log").click()
    expect(page.locator(".candidates")).to_contain_text("seed: 7")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_role("status")).to_contain_text("Promoted")
    assert seed() == 7
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("Rolled back")
    assert seed() != 7

"""Promoting, rolling back and forgetting: each asks first, and can be undone after a reload."""

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import card, play


@pytest.fixture
def questions(page):
    """All are answered with yes, but the first."""
    asked = []

    def answer(dialog):
        asked.append(dialog.message)
        dialog.accept() if len(asked) > 1 else dialog.dismiss()

    page.on("dialog", answer)
    return asked


def replay(page, service, name, candidates):
    page.goto(f"{service.url}/#/{name}/what-if")
    page.get_by_label("Candidates").fill(candidates)
    page.get_by_role("button", name="Replay the log").dblclick()


def test_a_candidate_is_promoted_and_rolled_back(page, service, questions):
    name = service.create()
    play(service, name, 1)

    def explorer():
        return service.http.get(f"/models/{name}").json()["spec"]["explore"]["name"]

    specs = (
        f'{{"explore": {{"name": "epsilon_greedy", "epsilon": {each}}}}}' for each in (0.1, 0.2)
    )
    replay(page, service, name, f"[{', '.join(specs)}]")
    titles = [
        f"explore: epsilon_greedy, explore.epsilon: {each}, reduction: mtr" for each in (0.1, 0.2)
    ]
    expect(page.locator(".candidates summary")).to_have_text(titles)
    expect(page.locator(".run")).to_have_count(1)
    page.get_by_role("button", name="Promote").first.click()
    assert (explorer(), "is lost" in questions[0]) == ("ucb", True)
    page.get_by_role("button", name="Promote").first.click()
    expect(page.get_by_role("status")).to_contain_text("Promoted")
    assert explorer() == "epsilon_greedy"

    page.wait_for_timeout(1000)  # The chart's periods are a second long.
    play(service, name, 1)
    page.get_by_role("link", name="roll back in History").click()
    page.reload()
    expect(card(page, "Changes")).to_contain_text('explore.name: "ucb" → "epsilon_greedy"')
    expect(page.get_by_role("img", name="Candidate promoted")).to_be_attached()
    page.get_by_role("listitem").filter(has_text="replaced-").get_by_text("Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("Rolled back")
    assert (explorer(), "from 50 examples" in questions[-1]) == ("ucb", True)


def test_a_candidate_that_had_nothing_to_learn_cannot_be_promoted(page, service):
    name = service.create()
    replay(page, service, name, '[{"seed": 7}]')
    expect(page.get_by_role("button", name="Promote")).to_be_disabled()
    (run,) = service.http.get(f"/models/{name}/evaluations").json()["evaluations"]
    path = f"/models/{name}/evaluations/{run['id']}/promote"
    refusal = service.http.post(path, json={"candidate": 0})
    assert (refusal.status_code, "learned nothing" in refusal.text) == (409, True)


def test_a_period_is_forgotten_from_the_hint_that_names_it(page, service, questions):
    name = service.create()
    play(service, name, 3)
    page.wait_for_timeout(1100)  # The form has whole seconds.
    absurd = service.post("/predict", model=name, actions=["plain"])
    service.post("/reward", model=name, event_id=absurd["event_id"], reward=1e9)
    page.goto(f"{service.url}/#/{name}")
    page.get_by_role("button", name="Forget this period").click()
    for _ in range(2):
        page.get_by_role("button", name="Forget", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Forgot 1 decisions")
    assert (len(questions), service.stats(name)["learned"]) == (2, 150)
    expect(card(page, "Changes")).to_contain_text("Period forgotten")

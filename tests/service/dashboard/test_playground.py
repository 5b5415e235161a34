"""The first commands, and the playground."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import card


def paste(page, step):
    command = page.locator("pre").nth(step).inner_text()
    shell = ["sh", "-c", f"{command} --fail --silent --noproxy '*'"]
    subprocess.run(shell, check=True, env={"PATH": os.environ["PATH"]})


def send(page, body):
    page.get_by_label("Request body").fill(body)
    page.get_by_role("button", name="Send").dblclick()


@pytest.mark.parametrize("spec", [{}, {"outcomes": {"sale": {"range": [5, 9]}}}])
def test_a_bandits_first_commands_work_whatever_came_before(page, service, spec):
    name = service.create(**spec)
    service.post("/predict", model=name, actions=["a"], event_id="first-1")
    service.post("/cancel", model=name, event_id="first-1")
    service.post("/predict", model=name, actions=["a"])
    page.goto(f"{service.url}/#/{name}")
    expect(page.locator("pre")).to_have_count(2)
    expect(page.get_by_text("Done")).to_have_count(0)
    paste(page, 0)
    expect(page.get_by_text("Done")).to_be_visible()
    paste(page, 1)
    expect(card(page, "Verdict")).to_contain_text("Too early to tell")


def test_a_classifiers_second_command_outlasts_its_first(page, service):
    page.goto(f"{service.url}/#/{service.create('multiclass')}")
    paste(page, 0)
    expect(page.get_by_text("Done")).to_be_visible()
    paste(page, 1)


def test_a_double_press_is_one_call_to_this_model_and_a_duplicate_is_told(page, service):
    name = service.create()
    page.goto(f"{service.url}/#/{name}/playground")
    send(page, '{"actions": ["news"]}')
    expect(card(page, "Answer")).to_contain_text("It chose news")
    page.get_by_role("button", name="Reward 1").dblclick()
    expect(page.get_by_role("status")).to_have_text("✓Reward 1: accepted.")
    page.get_by_role("button", name="Reward 0").click()
    expect(page.get_by_role("status")).to_contain_text("!Reward 0: duplicate.")
    assert service.stats(name)["decisions"] == 1


def test_each_slot_can_be_rewarded(page, service):
    name = service.create()
    page.goto(f"{service.url}/#/{name}/playground")
    send(page, '{"actions": ["a", "b", "c"], "slots": 2}')
    for slot in (0, 1):
        page.get_by_role("group", name=f"Rewards of slot {slot}").get_by_text("Reward 1").click()
        expect(page.get_by_role("status")).to_contain_text(f"Slot {slot}, Reward 1: accepted")
    assert service.stats(name)["learned"] == 2


def test_a_mistake_is_shown_in_its_line_and_a_draft_outlasts_a_refresh(page, service):
    name = service.create()
    page.goto(f"{service.url}/#/{name}/playground")
    for body, line, marked in [
        ('{\n"features": {"é€": 1},\n"actions": [oops]\n}', 3, "o"),
        ('{\n"actions": ["a"],\n\n"features": {"x": 1, "y": [1, "a"]}}', 4, '"y"'),
        ('{"actions": ["a"],\n"model": "default"}', 2, '"model"'),
    ]:
        send(page, body)
        expect(page.get_by_role("alert")).to_contain_text(f"422 Line {line}:")
        expect(page.get_by_role("alert")).not_to_contain_text(re.compile("byte"))
        expect(page.locator("mark")).to_have_text(marked)
    page.get_by_label("Request body").focus()
    service.post("/learn", model=name, actions=["a"], action="a", probability=1, reward=0)
    expect(page.get_by_text("1 learned")).to_be_visible()
    expect(page.get_by_label("Request body")).to_be_focused()
    expect(page.get_by_label("Request body")).to_have_value(body)

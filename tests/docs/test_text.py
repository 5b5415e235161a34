"""What the manual names exists: its specs, commands and flags."""

import contextlib
import json
import re

import click
import pytest

import regretless
from regretless.registry import REGISTRY
from regretless_service.cli import main
from regretless_service.log.specs import fill
from scripts.write_reference import pages
from tests.docs.pages import every_page, read

SPEC_FIELDS = {"task", "explore", "reduction", "learner", "optimize", "seed", "rewards", "mode"}
SPEC_FIELDS |= {"holdout", "max_share", "accuracy", "catalogue"}
FEATURE_FIELDS = {"text", "categorical", "crosses", "embed", "vectors"}


def objects(text):
    """Each JSON object in a text, and each member that is quoted as code on its own."""
    members = re.findall(r'`("\w+": [^`]+)`', text)
    text += "".join(f"\n{{{member}}}" for member in members)
    for start in re.finditer(r'\{\s*"', text):
        with contextlib.suppress(json.JSONDecodeError):
            yield json.JSONDecoder().raw_decode(text, start.start())[0]


def is_spec(value):
    if value.keys() == {"features"}:
        return all(
            name in FEATURE_FIELDS and isinstance(each, list)
            for name, each in value["features"].items()
        )
    return "task" in value or value.keys() <= SPEC_FIELDS | {"features"}


def refusal(spec):
    """Why no model can have this spec, or None. A part of a spec may belong to any task."""
    reasons = []
    for task in [spec["task"]] if "task" in spec else REGISTRY["task"]:
        try:
            fill({"task": task, **spec})
        except regretless.SpecError as error:
            reasons.append(str(error))
        else:
            return None
    return f"{spec}: {reasons}"


@every_page
def test_specs_can_be_completed(page):
    assert [why for each in objects(read(page)) if is_spec(each) and (why := refusal(each))] == []


@pytest.mark.parametrize("page", ["docs/specs.md", "docs/from-vw.md"])
def test_no_spec_in_a_table_is_too_broken_to_be_found(page):
    cells = re.findall(r"\| `(\{[^`]*)`", read(page))
    assert len(cells) > 10
    assert all(is_spec(json.loads(cell)) for cell in cells)


@every_page
def test_commands_have_the_flags_that_they_are_shown_with(page):
    code = "\n".join(re.findall(r"```sh\n.*?```|(?<!`)`[^`]+`", read(page), re.DOTALL))
    for name, rest in re.findall(r"\bregretless ([a-z]+)([^`\n#|&]*)", code):
        command = main.commands[name]
        options = command.get_params(click.Context(command))
        known = {flag for each in options for flag in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r" (--?[a-z][\w-]*)", rest)) <= known, name + rest


def test_the_librarys_page_has_every_public_name():
    members = [name for name in vars(regretless.Model) if not name.startswith("_")]
    text = read("docs/library.md")
    names = [*regretless.__all__, *members]
    assert [name for name in names if not re.search(rf"[`.]{name}[`(]", text)] == []


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in pages().items() if read(path) != text]
    assert not stale, "run scripts/write_reference.py"

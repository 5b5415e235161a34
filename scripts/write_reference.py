"""Write docs/layers.md from the registry, and docs/cli.md from the commands.

Run it as `.venv/bin/python scripts/write_reference.py` after changing a layer or an option.
"""

import importlib
import inspect
import json
import re
from pathlib import Path

import click

from regretless.assembly.spec import complete
from regretless.assembly.stack import Stack
from regretless.registry import REGISTRY, load
from regretless_service.cli import main

DOCS = Path(__file__).resolve().parents[1] / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py. Change the code, then run it. -->"

HEADINGS = {"explore": "Explorers", "learner": "Learners", "policy": "Policies of a sequence"}
BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}

LAYERS = """\
Every layer that a [spec](specs.md) can name. A guarantee is the algorithm's, under the assumptions
of its source. K counts classes or actions, and T examples. A *base call* is one call of the layer
below. A task, or a layer above, may prefer other defaults than a layer's own: a model's `spec` has
the values in force."""

COMMANDS = """\
Every command of `regretless`, as `--help` describes it. A flag wins over its variable. In a clone,
`scripts/serve` installs the command as `.venv/bin/regretless`."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def prose(text):
    """Plain text on one line, with what Markdown would take for markup escaped."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    pieces[::2] = [re.sub(r"[*_]|<(?=\w)|(?<=\])\(", r"\\\g<0>", each) for each in pieces[::2]]
    return "".join(pieces)


def paragraphs(text):
    """A docstring as Markdown: indented formulae stay as they are, and lists stay lists."""
    for block in filter(None, text.strip().split("\n\n")):
        if block.startswith("    "):
            yield block
        else:
            yield "\n".join(map(prose, re.split(r"\n(?=- |\d\. )", block)))


def code(value):
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def heading_of(family):
    return HEADINGS.get(family, f"Reductions for {family}")


def link_to(heading):
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def parameter_rows(layer):
    for name, each in layer.parameters().items():
        bounds = [f"{BOUNDS[kind]} {bound:g}" for kind, bound in each.bounds.items()]
        values = ", ".join([*map(code, each.options), *bounds])
        yield code(name), code(each.default), values, prose(each.meaning)
    if nested := layer.nested:
        choices = link_to(heading_of(nested.family))
        default = code(nested.default) if nested.default else "the task's"
        yield code(nested.key), default, choices, "The layer below."


def describe_layer(family, name):
    layer = load(family, name)
    text = importlib.import_module(layer.__module__).__doc__
    method, *facts = re.split(r"\n(?=(?:Guarantee|Cost|Source): )", text)
    facts = [fact.split(": ", 1) for fact in facts]
    file = layer.__module__.replace(".", "/")
    yield f"### [`{name}`](../engine/{file}.py)"
    yield from paragraphs(method)
    yield "\n".join(f"- **{kind}:** {prose(fact)}" for kind, fact in facts)
    if rows := list(parameter_rows(layer)):
        yield table(["Parameter", "Default", "Values", "Meaning"], rows)


def default_stack(task):
    """The layers of `{"task": task}`, each with the values that are not its own defaults."""
    for level in Stack(complete({"task": task})).levels[1:]:
        changed = []
        for name, each in level.layer.parameters().items():
            value = getattr(level.layer, name)
            value = each.options[value] if each.options else value
            if value != each.default:
                changed.append(f"`{name}` {value}")
        yield code(level.name) + (f" ({', '.join(changed)})" if changed else "")


def layers_page():
    families = {family: names for family, names in REGISTRY.items() if family != "task"}
    yield "# Layer reference"
    yield LAYERS
    yield table(
        ["Family", "Names"],
        [
            (link_to(heading_of(each)), ", ".join(map(code, names)))
            for each, names in families.items()
        ],
    )
    yield "## Default stacks"
    yield table(
        ["`task`", "Layers, from the top"],
        [(code(task), " → ".join(default_stack(task))) for task in REGISTRY["task"]],
    )
    for family, names in families.items():
        yield f"## {heading_of(family)}"
        for name in names:
            yield from describe_layer(family, name)


def option_rows(command, context):
    for option in command.get_params(context):
        if not isinstance(option, click.Option) or "--help" in option.opts or option.hidden:
            continue
        usage, _ = option.get_help_record(context)
        extra = option.get_help_extra(context)
        default = code(extra["default"]) if extra.get("default", '""') != '""' else ""
        default = "required" if option.required else default
        variables = ", ".join(map(code, extra.get("envvars", ())))
        yield code(usage.removesuffix(" RANGE")), default, variables, prose(option.help or "")


def option_table(rows):
    """A table with no column that would be empty."""
    columns = zip(("Option", "Default", "Variable", "Meaning"), *rows)
    header, *rows = zip(*(column for column in columns if any(column[1:])))
    return table(header, rows)


def cli_page():
    root = click.Context(main, info_name="regretless", **main.context_settings)
    commands = main.commands
    contexts = {name: click.Context(each, root, info_name=name) for name, each in commands.items()}
    options = {name: list(option_rows(each, contexts[name])) for name, each in commands.items()}
    reading = [row for row in options["train"] if row in options["simulate"]]

    yield "# Command reference"
    yield COMMANDS
    yield table(
        ["Command", "Does"],
        [(link_to(name), prose(each.get_short_help_str(200))) for name, each in commands.items()],
    )
    for name, command in commands.items():
        context, rows = contexts[name], options[name]
        reads_files = set(reading) <= set(rows)
        yield f"## {name}"
        yield f"    {context.command_path} {' '.join(command.collect_usage_pieces(context))}"
        yield from paragraphs(inspect.cleandoc(command.help).replace("\b\n", ""))
        if own := [row for row in rows if not (reads_files and row in reading)]:
            yield option_table(own)
        if reads_files:
            yield "It also takes the options for [reading files](#reading-files)."
    yield "## Reading files"
    yield "[Learning from files](files.md#formats) describes the formats."
    yield option_table(reading)


def pages():
    """The text of each generated page, by its path."""
    written = {DOCS / "layers.md": layers_page(), DOCS / "cli.md": cli_page()}
    return {path: "\n\n".join([NOTICE, *blocks]) + "\n" for path, blocks in written.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

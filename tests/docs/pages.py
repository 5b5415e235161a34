"""The manual's pages, and their parts."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CONTRIBUTING.md", "loadtest/README.md"]
PAGES += sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))

every_page = pytest.mark.parametrize("page", PAGES)

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    """The page's code in that language, each block moved down to its line, for tracebacks."""
    text = read(page)
    return [
        "\n" * text.count("\n", 0, found.start(2)) + found[2]
        for found in _BLOCK.finditer(text)
        if found[1] == language
    ]


def prose(page):
    """The page without its blocks of code."""
    return _BLOCK.sub("", read(page))

"""The manual's links lead to files and headings that exist."""

import re

from tests.docs.pages import PAGES, ROOT, every_page, prose


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`|(?m:^    .*)", "", prose(page)))
    return [link for link in found if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    headings = [re.sub(r"\]\([^)]*\)", "", each) for each in headings]
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@every_page
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_index_leads_to_every_page():
    listed = {
        (ROOT / "docs" / each.partition("#")[0]).resolve() for each in links("docs/README.md")
    }
    assert {page for page in PAGES if ROOT / page not in listed} == {"README.md", "docs/README.md"}

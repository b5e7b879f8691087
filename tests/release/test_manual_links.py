"""The links of the README and the manual."""

import re

import pytest

from support import manual
from support.paths import ROOT


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in manual.links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / (name or page.name)
        if "://" not in link and not (
            target.exists() and (not anchor or anchor in manual.anchors(target))
        ):
            broken.append(link)
    assert broken == []


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        targets = {(page.parent / link.partition("#")[0]).resolve() for link in manual.links(page)}
        reached += (targets & set(manual.PAGES)) - set(reached)
    assert set(reached) == set(manual.PAGES)


def test_the_architecture_names_files_that_exist():
    text = (ROOT / "docs/architecture.md").read_text()
    paths = set(re.findall(r"`([a-z0-9_]+/[\w/.]*)`", text))
    folders = (ROOT, ROOT / "include", ROOT / "src", *(ROOT / "src").iterdir())
    assert len(paths) > 50
    assert [path for path in paths if not any((at / path).exists() for at in folders)] == []

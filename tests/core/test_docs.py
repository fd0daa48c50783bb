import re
import runpy
from pathlib import Path

import pytest

import mfkit
from mfkit.cli.choices import choices_text
from mfkit.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_is_current():
    """If not, run python docs/write_reference.py."""
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert choices_text() in page
    assert re.findall(r"^## mfkit (\w+)", page, re.MULTILINE) == list(COMMANDS)


def test_the_files_of_the_options_and_the_python_reference_are_current():
    """If not, run python docs/write_reference.py."""
    script = runpy.run_path(str(ROOT / "docs/write_reference.py"))
    assert script["written_files"]() == script["option_files"]()
    assert script["python_reference"]() == (ROOT / "docs/python.md").read_text("utf-8")
    assert {f"mfkit.{name}" for name in mfkit.__all__} <= set(script["PUBLIC"])


def anchors(page):
    """Those that GitHub gives to a page's headings."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose)}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_to_sections_lead_to_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text("utf-8"))
    assert [(name, part) for name, part in links if part not in anchors(page.parent / (name or page.name))] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text("utf-8")

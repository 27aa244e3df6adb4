"""The manual's Python examples run, and its links lead somewhere. A page's blocks share one namespace."""

import re
from pathlib import Path

import pytest

from mnemolog import MissingExtraError

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DOCS = ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]
SOURCE_FOLDERS = ("agents", "actors", "workers", "projections", "eventlog", "benchmarks", "deploy", ".ci")


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(), {"__name__": "__main__"}
    if 'os.environ["MNEMOLOG_URL"]' in text:
        request.getfixturevalue("server_variables")
    for example in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))  # so that a traceback has the page's lines
        try:
            exec(compile(padding + example[1], str(page), "exec"), namespace)
        except MissingExtraError as error:
            pytest.skip(str(error))


def anchors(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.+)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, folder, page=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_the_index_and_the_sites_navigation_lead_to_every_page():
    names = {str(page.relative_to(DOCS)) for page in MANUAL}
    assert names - set(re.findall(r"\]\(([^)#]+)", (DOCS / "index.md").read_text())) == {"index.md"}
    assert set(re.findall(r"[\w/-]+\.md", (ROOT / "mkdocs.yml").read_text())) == names


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(link, page.parent, page)] == []


def test_the_pages_that_the_source_names_exist():
    files = [ROOT / "pyproject.toml", *PAGES]
    files += [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*") if file.is_file()]
    named = {
        (str(file.relative_to(ROOT)), link)
        for file in files
        if "__pycache__" not in file.parts
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.\w+(?:#[\w-]+)?", file.read_text(errors="replace"))
    }
    assert any(file.endswith(".py") for file, _ in named)
    assert [(file, link) for file, link in sorted(named) if not leads_somewhere(link, ROOT)] == []

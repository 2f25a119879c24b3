"""The manual's index is complete, and no link between its pages is dead."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs" / "README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *(`{3,}).*?^ *\1$", "", page.read_text(encoding="utf-8"))


def links(page: Path) -> list[str]:
    """The relative targets of its links and images, inline or by reference."""
    text = re.sub(r"(?s)(`+).+?\1", "", prose(page))
    targets = re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"(?m)^\[[^]]+\]: +(\S+)", text)
    return [target for target in targets if not urlsplit(target).scheme]


def file_of(page: Path, link: str) -> Path:
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ +(.+)", re.sub(r"\]\([^)]*\)", "]", prose(page)))
    slugs = Counter(re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def dead_links(page: Path) -> list[str]:
    def resolves(link: str) -> bool:
        file, anchor = file_of(page, link), unquote(urlsplit(link).fragment)
        return file.exists() and (not anchor or file.suffix != ".md" or anchor in anchors(file))

    return [link for link in links(page) if not resolves(link)]


def test_the_index_lists_every_page_of_the_manual():
    listed = {INDEX, *(file_of(INDEX, link) for link in links(INDEX))}
    assert [page.name for page in MANUAL if page not in listed] == []


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_every_relative_link_and_anchor_resolves(page):
    assert dead_links(page) == []


def test_a_missing_file_or_heading_is_found_and_code_is_left_alone(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# It's `here`\n## Twice\n## Twice\n```sh\n# comment [a](fenced.md)\n```\n`[a](quoted.md)`\n"
        "[a](#its-here) [a](page.md#twice-1) [a](https://example.org/#x)\n"
        "[two\nlines](gone.md) ![a](gone.png) [`a`](#comment)\n\n[a]: page.md#twice-2\n"
    )
    assert dead_links(page) == ["gone.md", "gone.png", "#comment", "page.md#twice-2"]

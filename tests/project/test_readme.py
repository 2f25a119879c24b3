from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readme_links_to_every_page_of_the_manual():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = [page.name for page in (ROOT / "docs").glob("*.md")]
    assert pages and [name for name in pages if f"(docs/{name})" not in readme] == []

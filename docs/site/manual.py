"""MkDocs' hooks. They let the site use the pages as they are written for the repository."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]


class Listing(File):  # type: ignore[misc]
    """A source file as a page, since a browser would only offer to download the file itself."""

    def __init__(self, name: str, config: MkDocsConfig) -> None:
        super().__init__(
            name,
            None,
            config.site_dir,
            use_directory_urls=False,
            dest_uri=f"{name}.html",
            inclusion=InclusionLevel.NOT_IN_NAV,
        )
        language = Path(name).suffix[1:].replace("hpp", "cpp") or "text"
        text = (ROOT / name).read_text("utf-8")
        self.content_string = (
            f"---\nsearch: {{exclude: true}}\n---\n# {name}\n\n````{language}\n{text}````\n"
        )

    def is_documentation_page(self) -> bool:
        return True


def linked_files(page: Path) -> set[Path]:
    """Those that exist. MkDocs reports the links to others."""
    links = re.findall(r"\]\(([^)#\s]+)", page.read_text("utf-8"))
    return {path.resolve() for link in links if (path := page.parent / link).is_file()}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the manual and what it links to, each under its path in the repository."""
    pages = {ROOT / "README.md", *ROOT.glob("docs/*.md")}
    pages |= {ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"}
    for path in sorted(pages.union(*map(linked_files, pages))):
        name = path.relative_to(ROOT).as_posix()
        if path.suffix in (".md", ".svg", ".png"):
            files.append(File(name, str(ROOT), config.site_dir, use_directory_urls=False))
        else:
            files.append(Listing(name, config))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """GitHub needs a bar in a table's code escaped, and MkDocs would show the backslash."""

    def unescape(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"^\|.*", unescape, markdown, flags=re.MULTILINE)

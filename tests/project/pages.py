"""Reads the shell commands out of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def shell_blocks(page: Path) -> list[str]:
    """With each command on one line."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [block.replace("\\\n", "") for block in blocks]


def code_spans(page: Path) -> list[str]:
    """In a table whose first heading is `./run` or the like, the first cells continue that."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    spans = re.findall(r"`([^`]+)`", prose)
    for start, rows in re.findall(r"^\| `(\./run[^`]*)` \|.*\n\|-.*\n((?:\|.*\n)+)", prose, re.M):
        for row in rows.splitlines():
            spans += [f"{start} {rest}" for rest in re.findall(r"`([^`]+)`", row.split("|")[1])]
    return [" ".join(span.split()) for span in spans]

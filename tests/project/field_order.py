"""Checks the order of the option structs' fields in docs/api.md against the headers."""

import re
import sys

from pages import ROOT

HEADERS = "\n".join(file.read_text("utf-8") for file in ROOT.glob("include/manynets/*/*.hpp"))


def fields(struct: str) -> list[str]:
    """They all have initializers, and stand before the first empty line."""
    [body] = re.findall(rf"^struct {struct} {{\n(.*?)\n\n", HEADERS, re.M | re.S)
    return re.findall(r"^  [^/\n]*? (\w+)(?: = .*|{});", body, re.M)


def main() -> None:
    page = (ROOT / "docs/api.md").read_text("utf-8")
    section = page.split("### The order of fields")[1].split("\n#")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*)", section, re.M)
    if not rows:
        sys.exit("docs/api.md has no table of fields.")
    for struct, listed in rows:
        if re.findall(r"`(\w+)`", listed) != fields(struct):
            sys.exit(f"docs/api.md must list for {struct}: {', '.join(fields(struct))}")


if __name__ == "__main__":
    main()

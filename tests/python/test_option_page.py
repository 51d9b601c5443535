"""docs/options.md says what the library's table of options does."""

import sys
from pathlib import Path

import manynets as mn
from support import ROOT, output_of


def test_the_page_of_options_is_up_to_date(tmp_path: Path) -> None:
    library = next(Path(mn.__file__).parent.glob("libmanynets.*"))
    script, fresh = ROOT / "docs/site/option_page.py", tmp_path / "options.md"
    output_of([sys.executable, str(script), str(library), str(fresh)])
    assert (ROOT / "docs/options.md").read_text("utf-8") == fresh.read_text("utf-8"), (
        f"docs/options.md is out of date. This rewrites it: python3 {script} {library}"
    )

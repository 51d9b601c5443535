"""Checks that each `./run` command of the manual exists, and takes its flags: commands.py BIN.

BIN holds the built programs. They are only asked for their help.
"""

import itertools
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from pages import PAGES, ROOT, code_spans, shell_blocks

PROGRAMS = Path(sys.argv[1])
EXAMPLES = {"forecast", *(file.parent.name for file in ROOT.glob("examples/*/CMakeLists.txt"))}
COMMAND = re.compile(r"(\./run |build/bin/(?=\w+ --))([^#|;\n]*[^#|;\s])")


@cache
def help_of(*command: str | Path) -> str:
    return subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout


def usage_of(command: str) -> str:
    """Its lines in `./run help`, without their descriptions."""
    return " ".join(re.findall(rf"^  {re.escape(command)}\b(?: \S+)*", help_of(ROOT / "run"), re.M))


def peers_flags(comparison: str) -> str:
    """From the source, since these scripts cannot start without their frameworks."""
    folder = ROOT / "benchmarks/peers"
    scripts = re.findall(r"run\.sh (\w*).*flags of (\S+\.py)", (folder / "run.sh").read_text())
    files = [folder / dict(scripts).get(comparison, "compare.py")]
    passed_on = ""
    if comparison == "forecast":
        files.append(ROOT / "src/forecast/score.py")
        passed_on = help_of(PROGRAMS / "forecast")
    source = "".join(file.read_text() for file in files)
    return " ".join([*re.findall(r'add_argument\(\s*"(--[\w-]+)"', source), "--help", passed_on])


def accepted(command: str, first: str) -> str:
    """A text that has the words and flags which may follow this command."""
    if command in EXAMPLES or command == "bench":
        return usage_of(command) + " " + help_of(PROGRAMS / command)
    if command == "peers":
        return usage_of(command) + " " + peers_flags(first)
    if command == "matrix":
        return " ".join(re.findall(r"^    ([\w |]+)\)", (ROOT / ".ci/matrix").read_text(), re.M))
    if command == "gpu":
        return help_of(ROOT / "run", "gpu")
    return help_of("ctest") if command == "test" else usage_of(command)


def unknown_words(line: str) -> list[str]:
    """Of a command with its arguments. Files, values and placeholders are passed over."""
    command, *rest = re.sub(r"[][]", "", line).split()
    if command.isupper() or command == "help":
        return []
    if command not in EXAMPLES and not usage_of(command):
        return [command]
    leading = itertools.takewhile(lambda word: not word.startswith("-"), rest)
    words = [word for word in leading if re.fullmatch(r"[a-z][\w-]*", word)]
    words += [word.split("=")[0] for word in rest if word.startswith("--")]
    if not words:
        return []
    known = re.findall(r"[\w-]+", accepted(command, rest[0]))
    return [word for word in words if word not in known]


def main() -> None:
    mistakes, count = [], 0
    for page in PAGES:
        text = "\n".join(shell_blocks(page) + code_spans(page))
        for start, line in COMMAND.findall(text):
            if start == "./run " or line.split()[0] in EXAMPLES:
                count += 1
                where = f"{page.relative_to(ROOT)}: {start}{line}"
                mistakes += [f"{where}: there is no {word}" for word in unknown_words(line)]
    if mistakes or count < 50:
        sys.exit("\n".join(mistakes) or f"Only {count} commands were found.")
    print(f"{count} commands exist and take their flags.")


if __name__ == "__main__":
    main()

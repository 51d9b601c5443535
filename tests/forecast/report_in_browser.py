"""Searches, sorts and chooses in report.html. Arguments: the forecast program, and Chromium."""

import datetime
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HOSTILE = ["</script><b>bold</b>", "<!--<script>", "a \"b\" 'c' \\", "<img src=x onerror=alert(1)>"]


class Browser:
    """Chromium's debugging protocol over a pipe, so the page runs as written, under its policy."""

    def __init__(self, chromium: str, folder: Path) -> None:
        flags = [
            "--headless",
            "--no-sandbox",  # which does not start as root, or in most containers
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--remote-debugging-pipe",
            "--window-size=1280,900",
            f"--user-data-dir={folder}",
        ]
        self.process = subprocess.Popen(
            [
                "sh",
                "-c",
                'exec "$@" 3<&0 4>&1 </dev/null >&2',
                "sh",
                chromium,
                *flags,
                "about:blank",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.unread = b""
        self.events: list[Any] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            more = self.process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method: str, **params: Any) -> None:
        assert self.process.stdin
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")

    def call(self, method: str, **params: Any) -> Any:
        self.send(method, **params)
        while "id" not in (message := self.receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def value(self, code: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path: Path) -> None:
        self.call("Page.navigate", url=path.as_uri())
        self.value("document.readyState == 'complete' || new Promise(done => { onload = done; })")

    def texts(self, selector: str) -> Any:
        return self.value(f"[...document.querySelectorAll('{selector}')].map(n => n.textContent)")

    def click(self, selector: str) -> None:
        self.value(f"document.querySelector('{selector}').click()")

    def search(self, text: str) -> None:
        self.value("document.getElementById('search').select()")
        self.call("Input.insertText", text=text)

    def complaints(self) -> list[Any]:
        kinds = ("Log.entryAdded", "Runtime.exceptionThrown")
        return [event for event in self.events if event.get("method") in kinds]

    def close(self) -> None:
        self.session = {}
        self.send("Browser.close")
        self.process.wait()


def write_table(path: Path) -> None:
    """Item k sells about 10 k a day through February 2024, and the hostile keys sell least."""
    levels = {f"item {k}": 10 * k for k in range(1, 121)} | dict.fromkeys(HOSTILE, 2)
    lines = ["id,day,<i>units"]
    for key, level in levels.items():
        quoted = key.replace('"', '""')
        for t in range(60):
            day = datetime.date(2024, 1, 1) + datetime.timedelta(t)
            lines.append(f'"{quoted}",{day:%d.%m.%Y},{level + t % 2 * 2 - 1}')
    path.write_text("\n".join([*lines, "lone,29.02.2024,3\n"]))


def expect(found: Any, wanted: Any) -> None:
    assert found == wanted, f"{found!r} should be {wanted!r}"


def check(page: Browser) -> None:
    keys, chosen = "#list td:first-child", "#chosen h3"
    expect(page.texts("#count"), ["125 of 125 series"])
    expect(page.texts(keys)[:2], ["item 120", "item 119"])
    expect(page.texts("#list td")[:3], ["item 120", "ok", "1,200"])
    expect(page.texts(chosen), ["item 120"])
    page.value("document.getElementById('list').scrollTop = 1e6")
    page.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(len(page.texts(keys)), 125)

    page.search("ITEM 11")
    expect(page.texts(keys), [f"item {k}" for k in [*range(119, 109, -1), 11]])
    expect(page.texts(chosen), ["item 11"])
    page.click("#list th:first-child button")
    expect(page.texts(keys)[:3], ["item 11", "item 110", "item 111"])
    page.click("#list th:first-child button")
    expect(page.texts(keys)[0], "item 119")
    page.click("#list tbody tr:nth-child(3)")
    expect(page.texts(chosen), ["item 117"])
    expect(page.texts("[aria-current] button"), ["item 117"])
    for part in (".line.actual", ".line.backtest", ".band.backtest", ".line.forecast"):
        expect(len(page.texts(f"#chosen {part}")), 1)

    # The pointer reads the last step of history.
    page.value("""{
      const [x] = document.querySelector('.line.actual').getAttribute('d')
        .split(',').slice(-2);
      const image = document.querySelector('#chosen svg');
      const point = new DOMPoint(Number(x), 0).matrixTransform(image.getScreenCTM());
      image.dispatchEvent(new PointerEvent('pointermove', { clientX: point.x }));
    }""")
    expect(page.texts("#chosen span")[0][2:], "actual 1,171")
    expect(page.texts("#chosen figcaption")[0][-10:], "29.02.2024")

    page.search("e")
    for _ in range(2):  # a series without an error is first in neither direction
        page.click("#list th:nth-child(5) button")
        assert page.texts(keys)[0] != "lone"
    for key in [*HOSTILE, "lone"]:
        page.search(key)
        expect(page.texts(chosen), [key])
    page.search("no such key")
    expect(page.texts(keys), [])
    expect(page.texts("h1"), ["Forecast of <i>units"])
    expect(page.texts("b, i, img"), [])
    expect(page.complaints(), [])

    # The policy holds: a handler that got into the markup is refused.
    handler = "try { document.body.setAttribute('onclick', 'ran = 1') } catch {}"
    expect(page.value(f"{handler}; document.body.click(); typeof ran"), "undefined")


def main() -> None:
    forecast, chromium = sys.argv[1:]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        write_table(folder / "sales.csv")
        flags = "--id id --time day --target <i>units --horizon 3 --local --epochs 1 --quiet"
        subprocess.run(
            [forecast, folder / "sales.csv", *flags.split(), "--out", folder / "out"], check=True
        )
        page = Browser(chromium, folder / "profile")
        try:
            page.open(folder / "out" / "report.html")
            check(page)
        finally:
            page.close()


if __name__ == "__main__":
    main()

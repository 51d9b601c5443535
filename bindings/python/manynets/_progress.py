"""A progress bar on `sys.stderr`, where a notebook sees it too."""

import sys
import time


class Bar:
    """Redraws one line in a terminal or notebook. A log gets a line for each tenth."""

    def __init__(self) -> None:
        self._stream = sys.stderr
        self._start = time.monotonic()
        self._in_notebook = type(self._stream).__module__.startswith(("ipykernel", "marimo"))
        self._redraws = self._in_notebook or (self._stream is not None and self._stream.isatty())
        self._tenths = 0
        self._done, self._samples = 0.0, 0

    def show(self, done: float, samples: int) -> None:
        self._done, self._samples = done, samples
        if self._redraws:
            self._write("\r" + self._line())
        elif self._tenths < int(done * 10) < 10:
            self._tenths = int(done * 10)
            self._write(self._line().rstrip() + "\n")

    def close(self, finished: bool, samples: int | None) -> None:
        self._done = 1.0 if finished else self._done
        self._samples = self._samples if samples is None else samples
        line = self._line(ended=True)
        self._write(("\r" + line if self._redraws else line.rstrip()) + "\n")

    def _line(self, ended: bool = False) -> str:
        seconds = max(time.monotonic() - self._start, 1e-9)
        line = f"[{'#' * int(self._done * 24):-<24}] {int(self._done * 100):3}%"
        line += f"  {self._samples / seconds / 1e6:.2f}M samples/s  {seconds:.1f} s"
        if not ended and self._done > 0:
            line += f", {seconds * (1 - self._done) / self._done:.0f} s left"
        return line.ljust(78)  # covers a longer line from before

    def _write(self, text: str) -> None:
        if self._stream is not None:
            self._stream.write(text)
            self._stream.flush()

"""Asks of a running `tracelight ui` what its page would."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from support.web import Server, Trace

CELLS = 1024


class Viewer:
    """Any thread may use it."""

    def __init__(self, server: Server) -> None:
        self._server, self._lock = server, threading.Lock()

    @contextlib.contextmanager
    def opened(self, path: Path) -> Iterator[Trace]:
        with self._lock:
            trace = Trace(
                self._server, self._server.ask("POST", "traces", {"path": str(path)})["id"]
            )
        try:
            yield trace
        finally:
            with self._lock:
                self._server.ask("DELETE", trace.route)

    def look(self, trace: Trace) -> str:
        """Return its state."""
        with self._lock:
            status = trace.status()
            assert status["state"] != "failed", status
            end = status["end"]
            if lanes := [lane["id"] for lane in trace.lanes()][-32:]:
                cell = 1 << (end // CELLS).bit_length()
                trace.get("tiles", lanes=",".join(map(str, lanes)), from_=0, to=end + 1, cell=cell)
                trace.get("item", at=end // 2)
                trace.get("events", backward=1, limit=20)
        state: str = status["state"]
        return state

    def lane_count(self, trace: Trace) -> int:
        with self._lock:
            return len(trace.lanes())

    def totals(self, trace: Trace) -> tuple[int, int]:
        """Events and losses, once it has read to the end."""
        with self._lock:
            status = trace.status()
        return status["events"], status["discarded"]

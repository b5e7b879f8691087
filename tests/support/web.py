"""A running `tracelight ui` or `record --ui`, and what its tiles should hold."""

import http.client
import json
import os
import re
import subprocess
import urllib.parse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from support.process import Word, wait_until

Json = dict[str, Any]
URL = re.compile(r"http://127\.0\.0\.1:(\d+)/\?token=(\w+)\n")


class Server:
    """Its home is `home`. Leaving the block ends it, and insists on `status`."""

    def __init__(
        self, home: Path, *command: Word, status: int = 0, env: Mapping[str, str] | None = None
    ) -> None:
        self._log = os.memfd_create("log")
        self.status = status
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdout=self._log,
            stderr=self._log,
            env={**os.environ, "TRACELIGHT_HOME": str(home), "BROWSER": "", **(env or {})},
        )
        wait_until(lambda: URL.search(self.said()) or self.process.poll() is not None, "its URL")
        found = URL.search(self.said())
        assert found, self.said()
        self.url, self.port, self.token = found[0].strip(), int(found[1]), found[2]
        self._connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *failure: object) -> None:
        self._connection.close()
        self.process.terminate()
        status = self.process.wait(60)
        assert status == self.status, f"it exited {status}:\n{self.said()}"
        os.close(self._log)

    def said(self) -> str:
        return os.pread(self._log, 1 << 20, 0).decode(errors="replace")

    def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> tuple[http.client.HTTPResponse, bytes]:
        self._connection.request(method, url, body, dict(headers))
        response = self._connection.getresponse()
        return response, response.read()

    def ask_raw(
        self, method: str, route: str, body: object = None, /, status: int = 200, **query: object
    ) -> bytes:
        """In `query`, a trailing underscore is dropped, as from `from_`."""
        words = urllib.parse.urlencode({key.rstrip("_"): value for key, value in query.items()})
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        token = {"Authorization": f"Bearer {self.token}"}
        response, answer = self.fetch(method, f"/api/v1/{route}?{words}", token, data)
        assert response.status == status, f"{route}?{words}: {response.status} {answer[:500]!r}"
        return answer

    def ask(self, method: str, route: str, body: object = None, /, **query: Any) -> Json:
        answer: Json = json.loads(self.ask_raw(method, route, body, **query).decode())
        return answer

    def get(self, route: str, /, **query: Any) -> Json:
        return self.ask("GET", route, **query)

    def open(self, path: Path) -> "Trace":
        return Trace(self, self.ask("POST", "traces", {"path": str(path)})["id"]).read()

    def memory_mib(self, which: str = "VmHWM") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{which}:")[1].split()[0]) / 1024


class Trace:
    def __init__(self, server: Server, number: int) -> None:
        self.server, self.route = server, f"traces/{number}"

    def status(self) -> Json:
        return self.server.get(self.route)

    def read(self) -> "Trace":
        wait_until(lambda: self.status()["state"] in ("ready", "failed"), "the timeline")
        assert self.status()["state"] == "ready", self.status()
        return self

    def get(self, route: str, /, **query: Any) -> Json:
        return self.server.get(f"{self.route}/{route}", **query)

    def lanes(self, **wanted: object) -> list[Json]:
        lanes = (lane for group in self.get("lanes")["groups"] for lane in group["lanes"])
        return [lane for lane in lanes if wanted.items() <= lane.items()]

    def lane(self, **wanted: object) -> Json:
        (lane,) = self.lanes(**wanted)
        return lane

    def rows(self, lane: Json, cell: int = 1, **query: Any) -> list[list[Json]]:
        return entries(self.get("tiles", lanes=lane["id"], cell=cell, **query), lane["id"])

    def events(self, **query: Any) -> list[Json]:
        """Of all pages."""
        page = self.get("events", **query)
        events: list[Json] = page["events"]
        while "next" in page:
            page = self.get("events", cursor=page["next"], **query)
            events += page["events"]
        return events


def entries(tile: Json, lane_id: int) -> list[list[Json]]:
    """A lane's rows, with each entry as one object, which has the members of its label too."""
    (lane,) = (lane for lane in tile["lanes"] if lane["id"] == lane_id)
    rows = (
        [dict(zip(row, values, strict=True)) for values in zip(*row.values(), strict=True)]
        for row in lane["rows"]
    )
    return [[entry | tile["labels"][entry.pop("label")] for entry in row] for row in rows]


def merged(
    items: Iterable[tuple[int, int, str]], cell: int, begin: int, end: int
) -> list[tuple[int, int, int, int, str]]:
    """The plain way to a tile's at, length, busy, count and name, from at, length and name."""
    cells: dict[int, list[tuple[int, int, str]]] = {}
    for item in items:
        cells.setdefault(item[0] // cell, []).append(item)
    return [
        (
            group[0][0],
            group[-1][0] + group[-1][1] - group[0][0],
            sum(item[1] for item in group),
            len(group),
            max(group, key=lambda item: item[1])[2],
        )
        for index, group in cells.items()
        if index * cell < end
        and (index >= begin // cell or group[-1][0] + group[-1][1] > begin // cell * cell)
    ]

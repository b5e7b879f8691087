"""Stands for ssh and an agent that is not to be trusted: false_agent.py SCRIPT.

The script is JSON. For each verb it has the members of the `result` to give, and `_raw` for bytes
to send in place of a reply. `_greeting` replaces the first line.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

USUAL: dict[str, dict[str, Any]] = {
    "new-spool": {"spool": "1", "path": "/spool"},
    "clock": {"monotonic_ns": 1},
    "job": {"status": 0},
}


def send(text: str, payload: bytes = b"") -> None:
    sys.stdout.buffer.write(text.encode() + payload)
    sys.stdout.buffer.flush()


def serve(script: dict[str, Any]) -> None:
    send(script.get("_greeting", '{"protocols":[1]}\n'))
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        sys.stdin.buffer.read(request.get("payload", 0))
        result = script.get(request["verb"], USUAL.get(request["verb"], {}))
        members = result if isinstance(result, dict) else {}
        if "_raw" in members:
            send(members["_raw"].replace("TAG", str(request["tag"])) * members.get("_times", 1))
            return
        payload = members.get("_content", "").encode()
        if payload:
            payload = subprocess.run(["zstd"], input=payload, stdout=subprocess.PIPE).stdout
        reply = {"tag": request["tag"], "result": result, "payload": len(payload)}
        send(json.dumps(reply) + "\n", payload)


if __name__ == "__main__":
    serve(json.loads(Path(sys.argv[1]).read_text()))

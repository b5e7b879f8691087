"""Real servers, each with its own load generator. A server has one CPU, its client another."""

import os
import re
import shutil
import socket
from abc import ABC, abstractmethod
from pathlib import Path

from support.paths import ROOT
from support.process import Word, run

UNPACKED = ROOT / "build" / "servers"  # by ./dev bench
CPUS = sorted(os.sched_getaffinity(0))
ON_SERVER_CPU, ON_CLIENT_CPU = (("taskset", "-c", cpu) for cpu in (CPUS[0], CPUS[-1]))
CLIENTS = 50
LOAD_S = 2


def number_in(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    if not found:
        raise RuntimeError(f"nothing matches '{pattern}' in:\n{text}")
    return int(found[1])


class Server(ABC):
    name: str
    command: list[Word]
    pid_file: Path

    def pid(self) -> int:
        return int(self.pid_file.read_text().split()[0])

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether it answers, and has written its pid file."""

    @abstractmethod
    def load(self) -> int:
        """Return how many requests were answered."""


class Redis(Server):
    """SET and GET, over a Unix socket."""

    name = "Redis"
    REQUESTS = 400_000

    def __init__(self, folder: Path) -> None:
        program, self._socket = folder / "redis-server", folder / "redis.sock"
        self.pid_file = folder / "redis.pid"
        # Debian's redis-tools has the server under this name, and starts no service.
        program.symlink_to("/usr/bin/redis-check-rdb")
        self.command = [program, "--port", 0, "--save", "", "--pidfile", self.pid_file]
        self.command += ["--unixsocket", self._socket, "--unixsocketperm", 700]

    def is_ready(self) -> bool:
        return run("redis-cli", "-s", self._socket, "ping", status=None).stdout == "PONG\n"

    def load(self) -> int:
        load = ("-c", CLIENTS, "-n", self.REQUESTS // 2, "-r", 100_000, "-t", "set,get")
        run(*ON_CLIENT_CPU, "redis-benchmark", "-q", "-s", self._socket, *load)
        return self.REQUESTS


class Nginx(Server):
    """One worker serves a small file over loopback, on connections that are kept."""

    name = "nginx"

    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.pid_file = folder / "nginx.pid"
        (folder / "index.html").write_text("<p>A page.</p>\n" * 64)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off;
            pid {self.pid_file};
            events {{}}
            http {{
                {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
                access_log off;
                server {{ listen 127.0.0.1:{self._port}; root {folder}; }}
            }}""")
        self.command = [UNPACKED / "usr/sbin/nginx", "-e", "stderr", "-c", folder / "nginx.conf"]

    def is_ready(self) -> bool:
        # It listens before it writes that.
        return self.pid_file.exists() and self.pid_file.stat().st_size > 0

    def load(self) -> int:
        address = f"http://127.0.0.1:{self._port}/index.html"
        report = run(*ON_CLIENT_CPU, "wrk", "-t1", f"-c{CLIENTS}", f"-d{LOAD_S}", address).stdout
        if "Non-2xx" in report or "Socket errors" in report:
            raise RuntimeError(f"requests failed:\n{report}")
        return number_in(r"(\d+) requests in", report)


class Postgres(Server):
    """pgbench's prepared SELECT, over a Unix socket. Each client has a process of its own."""

    name = "PostgreSQL"
    CONNECTIONS = 8
    # It refuses to run as root.
    AS_NOBODY = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")

    def __init__(self, folder: Path) -> None:
        # That user may have no way into the checkout.
        for part in ("usr/lib/postgresql", "usr/share/postgresql"):
            shutil.copytree(UNPACKED / part, folder / part, ignore=shutil.ignore_patterns("*.bc"))
        self._programs, data = next(folder.glob("usr/lib/postgresql/*/bin")), folder / "data"
        data.mkdir()
        shutil.chown(data, "nobody")
        options = ("--no-sync", "--no-locale", "--auth=trust", "--username=postgres")
        run(*self.AS_NOBODY, self._programs / "initdb", *options, data, cwd=folder)
        self.pid_file, self._address = data / "postmaster.pid", ("-h", data, "-U", "postgres")
        self.command = [*self.AS_NOBODY, self._programs / "postgres", "-D", data, "-k", data]
        self.command += ["-c", "listen_addresses=", "-c", "fsync=off"]
        self._has_tables = False

    def is_ready(self) -> bool:
        if run(self._programs / "pg_isready", *self._address, status=None).returncode:
            return False
        if not self._has_tables:
            run(self._programs / "pgbench", *self._address, "--initialize", "postgres")
            self._has_tables = True
        return True

    def load(self) -> int:
        load = ("-n", "-S", "-M", "prepared", "-c", self.CONNECTIONS, "-T", LOAD_S, "postgres")
        report = run(*ON_CLIENT_CPU, self._programs / "pgbench", *self._address, *load).stdout
        return number_in(r"actually processed: (\d+)", report)

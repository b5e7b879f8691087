"""A two-shard ClickHouse cluster on loopback, for the tests, the benchmark and ./dev fleet.

Like the hosts of a real one, its servers have different addresses and the same HTTP port.
"""

import contextlib
import html
import http.client
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from support.paths import ROOT
from support.process import run, wait_until

SERVER = ROOT / "build" / "clickhouse" / "usr" / "sbin" / "clickhouse-server"
NAME = "fleet"
HOSTS = ("127.0.0.1", "127.0.0.2")
USER, PASSWORD = "loader", "p&ss:w rd"

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/server.log</log></logger>
  <listen_host>{host}</listen_host>
  <http_port>{http}</http_port> <tcp_port>{tcp}</tcp_port>
  <path>{folder}/data/</path> <tmp_path>{folder}/tmp/</tmp_path>
  <users_config>users.xml</users_config>
  <default_profile>default</default_profile> <default_database>default</default_database>
  <mark_cache_size>5368709120</mark_cache_size>
  <remote_servers><{name}>{shards}</{name}></remote_servers>
  {secure}
</yandex>
"""
SECURE = """<https_port>{https}</https_port>
  <openSSL><server>
    <certificateFile>{certificate}</certificateFile> <privateKeyFile>{key}</privateKeyFile>
    <verificationMode>none</verificationMode>
  </server></openSSL>"""
SHARD = "<shard><replica><host>{}</host><port>{}</port></replica></shard>"
ACCOUNT = """<{0}><password>{1}</password><networks><ip>127.0.0.0/8</ip></networks>
  <profile>default</profile><quota>default</quota></{0}>"""
USERS = f"""<yandex>
  <profiles><default/></profiles> <quotas><default/></quotas>
  <users>{ACCOUNT.format("default", "")}{ACCOUNT.format(USER, html.escape(PASSWORD))}</users>
</yandex>
"""


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        ports = [each.getsockname()[1] for each in sockets]
    return ports


class Server:
    def __init__(self, folder: Path, host: str, http_port: int) -> None:
        self.folder, self.host, self.port = folder, host, http_port
        self.url = f"http://{host}:{http_port}"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with (self.folder / "output.log").open("a") as log:
            self._process = subprocess.Popen(
                [SERVER, f"--config-file={self.folder}/config.xml"],
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        wait_until(self._answers, f"ClickHouse in {self.folder}")

    def _answers(self) -> bool:
        if self._process is None or self._process.poll() is not None:
            raise RuntimeError(f"ClickHouse ended; its logs are in {self.folder}")
        try:
            return self.query("SELECT 1") == "1"
        except OSError:
            return False

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self._process:
            self._process.send_signal(how)
            self._process.wait()

    def cpu_s(self) -> float:
        assert self._process
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def query(self, sql: str) -> str:
        """The answer as tab-separated text, by a client that is not ours."""
        with contextlib.closing(http.client.HTTPConnection(self.host, self.port)) as connection:
            connection.request("POST", "/", sql.encode())
            response = connection.getresponse()
            text = response.read().decode(errors="surrogateescape")
        if response.status != http.client.OK:
            raise AssertionError(f"{sql}: {text}")
        return text.removesuffix("\n")


class Cluster:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:" + ",IP:".join(HOSTS))
        files = ("-out", self.certificate, "-keyout", key)
        run(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-days",
            "3650",
            *subject,
            *files,
        )

        plain, https, *ports = free_ports(4)
        shards = "".join(map(SHARD.format, HOSTS, ports))
        secure = SECURE.format(https=https, certificate=self.certificate, key=key)
        self.servers = [Server(folder / host, host, plain) for host in HOSTS]
        for server, tcp in zip(self.servers, ports, strict=True):
            server.folder.mkdir(exist_ok=True)
            own = {"folder": server.folder, "host": server.host, "http": plain, "tcp": tcp}
            config = CONFIG.format(name=NAME, shards=shards, secure=secure, **own)
            (server.folder / "config.xml").write_text(config)
            (server.folder / "users.xml").write_text(USERS)
        self.url, self.secure_url = self.servers[0].url, f"https://127.0.0.1:{https}"
        self.query = self.servers[0].query

    def clear(self) -> None:
        for server in self.servers:
            server.query("DROP DATABASE IF EXISTS tracelight")


@contextlib.contextmanager
def running_cluster(folder: Path, stop_by: signal.Signals = signal.SIGKILL) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    with contextlib.ExitStack() as started:
        for server in cluster.servers:
            started.callback(server.stop, stop_by)
            server.start()
        yield cluster


def main(folder: Path) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running_cluster(folder, signal.SIGTERM) as cluster:
        urls = " and ".join(server.url for server in cluster.servers)
        print(
            f"The cluster '{NAME}' is up at {urls}, with its data in {folder}. Ctrl-C stops it.\n\n"
            f"  tracelight export --to clickhouse --url {cluster.url} --cluster {NAME} TRACE\n"
            f"  tracelight report syscalls --clickhouse {cluster.url}\n"
            f"  tracelight sql --clickhouse {cluster.url}"
            " 'SELECT host, count() FROM events GROUP BY host'",
            flush=True,
        )
        signal.pause()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

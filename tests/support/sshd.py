"""A real sshd on loopback, with its own keys and configuration, behind a link that can be spoiled.

As root it runs in a mount namespace that has its own users, passwords and sudo, so this machine's
are never touched. Run as a program, it serves until its input ends, for the browser's tests.
Each line of that is a number of bytes to the host, after which the link is cut.
"""

import contextlib
import json
import os
import pwd
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from support import leftovers
from support.paths import ROOT, TRACELIGHT
from support.process import Word, run, wait_until
from support.sessions import Home

UNPACKED = ROOT / "build" / "sshd"
PASSWORD = "open sesame"
HASHED = "$5$tracelight$WHW/OkZRxnCUpI/OKqwrE97vYv8dKtlIkePJfjYq7bA"
GUEST_UID = 61234

PRIVATE_SYSTEM = """
    mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd /run/etc /run/usr
    cp -r "$0"/etc/. /run/etc && chmod 440 /run/etc/sudoers
    cp -r "$1"/usr/bin "$1"/usr/libexec /run/usr && chmod 4755 /run/usr/bin/sudo
    mount -t overlay -o lowerdir=/run/etc:/etc none /etc
    mount -t overlay -o lowerdir=/run/usr:/usr none /usr
    shift && exec "$@"
"""


def newer_settings() -> str:
    """OpenSSH 9.8 and 10.0 moved parts of sshd into programs that it must be told the paths of.

    From 9.8 it also refuses an address after failed logins, which some tests make on purpose.
    """
    parts = UNPACKED / "usr/lib/openssh"
    settings = {
        "sshd-session": f"SshdSessionPath {parts}/sshd-session\nPerSourcePenalties no",
        "sshd-auth": f"SshdAuthPath {parts}/sshd-auth",
    }
    return "\n".join(lines for part, lines in settings.items() if (parts / part).exists())


def can_make_users() -> bool:
    return os.geteuid() == 0 and not run("unshare", "--mount", "true", status=None).returncode


def listener() -> socket.socket:
    return socket.create_server(("127.0.0.1", 0))


class Wire:
    """Passes connections on to a port. It counts bytes, and can delay, cut or refuse them."""

    def __init__(self, target: int) -> None:
        self._target, self._listener = target, listener()
        self._open: set[socket.socket] = set()
        self.port: int = self._listener.getsockname()[1]
        self.is_down = False
        self.delay_s = 0.0
        self.connections = self.bytes_down = 0
        self.bytes_up_to_cut: int | None = None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with near, socket.socket() as far:
            if self.is_down or far.connect_ex(("127.0.0.1", self._target)):
                return
            self._open.add(near)
            self.connections += 1
            up = threading.Thread(target=self._pass, args=(near, far, False), daemon=True)
            up.start()
            self._pass(far, near, True)
            up.join()
            self._open.discard(near)

    def _pass(self, source: socket.socket, sink: socket.socket, is_down: bool) -> None:
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 18)) and not self.is_down:
                time.sleep(self.delay_s)
                self.bytes_down += len(data) if is_down else 0
                if not is_down and self.bytes_up_to_cut is not None:
                    self.bytes_up_to_cut -= len(data)
                    if self.bytes_up_to_cut < 0:
                        self.bytes_up_to_cut = None
                        break
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def cut(self) -> None:
        for near in list(self._open):
            with contextlib.suppress(OSError):
                near.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()


class Sshd:
    """A host that ssh knows as `board`, `by-password` and `stranger` (whose key is not known).

    `setup` is shell code to run in its namespace, and `environment` is for what logs in.
    `settings` are more lines for sshd_config.
    """

    def __init__(
        self,
        folder: Path,
        program: Path = TRACELIGHT,
        environment: Mapping[str, str] | None = None,
        setup: str = "",
        banner: str = "",
        settings: str = "",
    ) -> None:
        self.folder, self.program, self.directory = folder, program, folder / "target"
        self.directory.mkdir(parents=True)
        self.home = Home(self.directory / "state", program)
        for key in ("host_key", "user_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        with listener() as probe:
            port = probe.getsockname()[1]
        self.wire = Wire(port)
        self.ssh_options: list[str] = []
        (folder / "banner").write_text(banner)
        self._configure(port, environment or {}, settings)

        words: list[Word] = [UNPACKED / "usr/sbin/sshd", "-D", "-f", folder / "sshd_config"]
        if can_make_users():
            self._make_users()
            script = f"{setup}\n{PRIVATE_SYSTEM}"
            words = ["unshare", "--mount", "sh", "-ec", script, folder, UNPACKED, *words]
        self.log = folder / "sshd.log"
        self.process = subprocess.Popen([str(word) for word in (*words, "-E", self.log)])
        wait_until(
            lambda: (
                (self.log.exists() and "listening" in self.log.read_text())
                or self.process.poll() is not None
            ),
            "sshd to listen",
        )
        assert self.process.poll() is None, self.log.read_text()

    def _configure(self, port: int, environment: Mapping[str, str], more: str) -> None:
        folder = self.folder
        settings = {
            "PATH": f"{self.program.parent}:/usr/bin:/bin",
            "TRACELIGHT_HOME": self.home.path,
            "LTTNG_HOME": self.directory,
            "TSAN_OPTIONS": os.environ.get("TSAN_OPTIONS", ""),
            leftovers.RUN_MARK: os.environ.get(leftovers.RUN_MARK, ""),
            leftovers.TEST_MARK: f"the host in {folder}",
            **environment,
        }
        (folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{port}
            HostKey {folder}/host_key
            AuthorizedKeysCommand /bin/cat {folder}/user_key.pub
            AuthorizedKeysCommandUser {pwd.getpwuid(os.geteuid()).pw_name}
            AuthorizedKeysFile none
            Banner {folder}/banner
            PidFile none
            PermitRootLogin yes
            KbdInteractiveAuthentication no
            MaxStartups 100
            {newer_settings()}
            {more}
            SetEnv {" ".join(f'"{name}={value}"' for name, value in settings.items())}
        """)
        (folder / "known_hosts").write_text(f"board {(folder / 'host_key.pub').read_text()}")
        (folder / "ssh_config").write_text(f"""
            Host by-password stranger
                PubkeyAuthentication no
            Host stranger
                HostKeyAlias stranger
            Host *
                HostName 127.0.0.1
                Port {self.wire.port}
                HostKeyAlias board
                IdentityFile {folder}/user_key
                IdentityAgent none
                UserKnownHostsFile {folder}/known_hosts
                GlobalKnownHostsFile /dev/null
                KexAlgorithms curve25519-sha256
        """)

    def _make_users(self) -> None:
        users = {"root": 0, "guest": GUEST_UID, "sshd": GUEST_UID + 1}
        files = {
            "passwd": [f"{n}:x:{i}:{i}::{self.directory}:/bin/sh" for n, i in users.items()],
            "shadow": [f"{name}:{HASHED}:19000:0:99999:7:::" for name in users],
            "sudoers": ["Defaults !fqdn, !syslog, !lecture, timestamp_timeout=0",
                        'Defaults env_keep += "TRACELIGHT_HOME"', "guest ALL=(ALL) ALL"],
            "pam.d/sudo": ["auth required pam_unix.so nodelay", "account required pam_permit.so",
                           "session required pam_permit.so"],
        }  # fmt: skip
        for name, lines in files.items():
            path = self.folder / "etc" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(lines) + "\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # The receiver of a session that was never destroyed would wait a day for this host.
        for pid in self.receivers():
            leftovers.kill(pid)
        self.wire.close()
        self.process.terminate()
        self.process.wait()
        # A supervisor ends its job once its spool is gone.
        run("rm", "-rf", self.home.state / "spools")
        self.home.__exit__()

    @property
    def environment(self) -> dict[str, str]:
        """For a client."""
        return {
            "TRACELIGHT_SSH": shlex.join(
                ["ssh", "-F", str(self.folder / "ssh_config"), *self.ssh_options]
            ),
            "TRACELIGHT_HOME": str(self.folder / "client"),
            "SSH_ASKPASS_REQUIRE": "never",
        }

    def __call__(self, *words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run tracelight as a client, with no terminal."""
        env = {**self.environment, **options.pop("env", {})}
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        return run(self.program, *words, env=env, start_new_session=True, **options)

    @contextlib.contextmanager
    def spawn(self, *words: Word) -> Iterator[subprocess.Popen[str]]:
        """The same, in the background. Its stderr is in `self.said()`."""
        with (
            (self.folder / "said").open("w") as said,
            subprocess.Popen(
                [str(word) for word in (self.program, *words)],
                env={**os.environ, **self.environment},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=said,
                text=True,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def said(self) -> str:
        return (self.folder / "said").read_text()

    def receivers(self) -> list[int]:
        clients = leftovers.processes_with("TRACELIGHT_SSH", self.environment["TRACELIGHT_SSH"])
        return [pid for pid in clients if leftovers.words_of(pid)[1:2] == ["session"]]

    def spools(self) -> list[Path]:
        return list((self.home.state / "spools").glob("*"))


if __name__ == "__main__":
    with Sshd(Path(sys.argv[1])) as host:
        facts = {"directory": str(host.directory), "home": str(host.home.path)}
        password = PASSWORD if can_make_users() else None
        print(
            json.dumps({**facts, "password": password, "environment": host.environment}), flush=True
        )
        for line in sys.stdin:
            host.wire.bytes_up_to_cut = int(line)
            print("set", flush=True)

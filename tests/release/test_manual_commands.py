"""The commands of the README and the manual, typed as they stand by an ordinary user with sudo."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import manual
from support.paths import ROOT
from support.process import run, tracelight, wait_until
from support.programs import compile_program, source_file
from support.recording import record
from support.sessions import Home
from support.sshd import GUEST_UID, PRIVATE_SYSTEM, UNPACKED, Sshd
from support.users import public_folder

TUTORIAL = ROOT / "docs/tutorial.md"

# These meet only their option parsers, in test_manual_options.py.
NOT_RUN = {
    "builds or installs Tracelight": r"^(\./dev|cmake) ",
    "traces the whole system": r" record .*(?<= )(-a|--all)\b| session .* -k\b",
    "names a machine or server that is not here": r" host add |://|--clickhouse|--to clickhouse",
}

# These only read our output.
STAND_INS = """
    set -euo pipefail
    go() { gzip -t "${@: -1}"; }
    flamegraph.pl() { grep ';.* [0-9]*$'; }
"""


AS_GUEST = ("setpriv", f"--reuid={GUEST_UID}", f"--regid={GUEST_UID}", "--clear-groups")


@pytest.fixture(scope="module")
def prefix():
    with public_folder() as folder:
        yield folder / "prefix"


@pytest.fixture
def place(root):
    """On a real disk, since a sync takes no time where /tmp is in memory."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def give_to_guest(*paths):
    run("chown", "-Rh", f"{GUEST_UID}:{GUEST_UID}", *paths)


class Shell:
    """In the home of `guest`, which has Tracelight in ~/.local. Its sudo is the real one."""

    def __init__(self, place, prefix, env):
        self.folder = folder = place / "user"
        folder.mkdir(exist_ok=True)
        (folder / ".local").symlink_to(prefix)
        # Under a name of its own, the home shares its sessions with no other test.
        (folder / ".tracelight").mkdir()
        (place / "home").symlink_to(folder / ".tracelight")
        give_to_guest(folder)
        files = {
            "passwd": f"root:x:0:0::{place}/root:/bin/sh\n"
            f"guest:x:{GUEST_UID}:{GUEST_UID}::{folder}:/bin/sh\n",
            "sudoers": "Defaults !fqdn, !syslog\nguest ALL=(ALL) NOPASSWD: ALL\n",
            "pam.d/sudo": "account required pam_permit.so\nsession required pam_permit.so\n",
        }
        (place / "etc/pam.d").mkdir(parents=True)
        for name, text in files.items():
            (place / "etc" / name).write_text(text)
        self.start = ["unshare", "--mount", "sh", "-ec", PRIVATE_SYSTEM, place, UNPACKED, *AS_GUEST]
        self.env = {
            "HOME": str(folder),
            "USER": "guest",
            "LTTNG_HOME": str(folder),
            "PATH": f"{prefix}/bin:{prefix}/libexec/tracelight/compat:/usr/bin:/bin",
            "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"),
            "BROWSER": "true",
            **env,
            "TRACELIGHT_HOME": str(place / "home"),
        }

    def type(self, command):
        """What it shows. `check` may find what it likes, and a page is served until Ctrl-C."""
        log = self.folder / ".shown"
        with (
            log.open("w") as output,
            subprocess.Popen(
                [*self.start, "bash", "-c", STAND_INS + command],
                cwd=self.folder,
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as shell,
        ):

            def has_shown(text):
                return text in log.read_text(errors="replace") or shell.poll() is not None

            try:
                if re.search(r"tracelight ui\b| --ui\b", command):
                    last = "recorded" if "--ui" in command else "?token="
                    wait_until(lambda: has_shown(last), "the page to be served")
                    shell.send_signal(signal.SIGINT)
                status = shell.wait(timeout=200)
            finally:
                if shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGKILL)
        shown = log.read_text(errors="replace")
        assert status in ((0, 4, 5) if "tracelight check" in command else (0,)), (command, shown)
        return shown


# For each command that has one, in order. Both the page and a real run must show it.
FINDINGS = [
    ("record -o run", r"none lost"),
    ("report spans run", r"orders:request  1,000 "),
    ("--percentile 99 run", r"blocked in futex.*-i default -i locks -i off-cpu -- COMMAND"),
    (
        "--percentile 99 before",
        r"blocked on mutex prices_lock.*look_up_price  orders.c:64.*"
        r"held by orders.*refresh_prices  orders.c:59",
    ),
    ("report locks", r"prices_lock \(mutex \w+\)\n  Held [^\n]*\n +refresh_prices  orders.c:59"),
    ("report io", r"File\n[^\n]* 924 +14.1 MiB +4 +0  ledger.dat"),
    ("'fsync'", r"file\n" + "".join(rf" *{n} +\d+  ledger.dat\n" for n in (250, 500, 750, 1000))),
    ("--id 250", r"in fsync on ledger.dat.*write_ledger  orders.c:88"),
    ("report heap before", r"at the end\n  4 MiB in 64 blocks\n +cache_customer  orders.c:73"),
    ("--growth", r"Growing\n[^\n]* in 76 blocks at the end\n +parse_order  orders.c:78"),
    ("orders:rejected", r"nothing ordered +76\n"),
    ("patch", r"\Apatching file orders.c\n\Z"),
    ("diff spans", r"Verdict +Span\n.* orders:request"),
    ("check", r"pass +heap:parse_order.leaked=0 "),
]


def test_tutorial_finds_its_three_faults(place, prefix):
    findings = list(FINDINGS)
    shell = Shell(place, prefix, {})
    # Waiting for a CPU behind other tests would be a fourth fault, and a larger one than the sync.
    shell.start[:0] = ["nice", "-n", "-15"]
    for command in manual.commands(TUTORIAL):
        shown = shell.type(command.text)
        if findings and findings[0][0] in command.text.replace("orders.patch", ""):
            finding = findings.pop(0)[1]
            assert re.search(finding, command.shown_output, re.S), command.text
            assert re.search(finding, shown, re.S), f"{command.text}\n{shown}"
    assert findings == []


@pytest.fixture(scope="module")
def belongings(tmp_path_factory, prefix):
    """The programs, files and traces that the pages take their reader to have."""
    folder = tmp_path_factory.mktemp("belongings")
    compile_program(folder / "app", "manual_service.c", f"-Wl,-rpath,{prefix}/lib")
    for name in ("server", "old/server", "new/server"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "app", folder / name)
    shutil.copy(source_file("manual_service.c"), folder / "app.c")
    (folder / "src").mkdir()
    (folder / "Makefile").write_text("all:\n\t./app\n")
    (folder / "queries.sql").write_text("SELECT count(*) FROM events;\n")
    record(folder / "sample", "-i", "default", "-i", "locks", "-i", "heap", folder / "app")
    return folder


def make_jar(folder):
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, source_file("Primes.java"))
    run("jar", "-cfe", "app.jar", "demo.Primes", "demo", cwd=folder)


def adapted(command, folder, running_pid):
    """Make its surroundings what the page takes them for, and have it end soon."""
    command = re.sub(r"\s+# .*", "", command)
    made = re.findall(r" record .*?-o (\w+)\s", command)
    for name in ("t", "run", "run1", "run2", *made):
        if name in made:
            shutil.rmtree(folder / name, ignore_errors=True)
        elif name in command.split() and not (folder / name).exists():
            run("cp", "-a", folder / "sample", folder / name)
    if "app.jar" in command:
        make_jar(folder)

    command = re.sub(r" --duration \w+", " --duration 200ms", command)
    command, attaches = re.subn(r" -p \d+", f" -p {running_pid}", command)
    if "tracelight script" in command and "--target-only" not in command:
        ends_soon = "pid$target" in command
        return command + (" -n 'tick-200ms { exit(0); }'" if ends_soon else " -e")  # only compile
    return command + " --duration 200ms" * (attaches and "--duration" not in command)


@pytest.mark.full
@pytest.mark.parametrize(
    "page",
    [page for page in manual.PAGES if page != TUTORIAL and manual.commands(page)],
    ids=lambda page: page.name,
)
def test_commands_run(page, place, prefix, belongings):
    commands = [
        each.text
        for each in manual.commands(page)
        if not manual.is_synopsis(each.text)
        and not any(re.search(rule, each.text.split(" # ")[0]) for rule in NOT_RUN.values())
    ]
    folder, program = shutil.copytree(belongings, place / "user"), prefix / "bin/tracelight"
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(Home(place / "home", program, GUEST_UID))
        env = {"TRACELIGHT_SSH": "false"}
        if any("--host" in command for command in commands):
            host = stack.enter_context(Sshd(place / "sshd", program))
            shutil.copy(folder / "server", host.directory)
            give_to_guest(host.directory, host.folder / "user_key")
            there = stack.enter_context(Home(host.home.path, program, GUEST_UID))
            there.spawn(host.directory / "server", "--stay")
            env = host.environment
        shell = Shell(place, prefix, env)
        running = home.spawn(folder / "app", "--stay")
        for command in commands:
            shown = shell.type(adapted(command, folder, running.pid))
            assert not re.search(r"the trace has no|no \w+ (matched|offered)", shown), (
                command,
                shown,
            )


def test_sudo_records_into_the_users_own_project(place, prefix):
    shell = Shell(place, prefix, {})
    shell.type("sudo tracelight record --project p --syscalls=exit_group true")
    assert "exit_group" in shell.type('tracelight print "$(tracelight project path p)"')
    shell.type("tracelight project delete --yes p")
    assert not (place / "root").exists()


def block_of(name, language):
    return next(text for each, text in manual.blocks(ROOT / name) if each == language)


def test_c_of_the_readme_compiles(tmp_path):
    source = tmp_path / "reply.c"
    source.write_text("struct request { const char *path; };\n" + block_of("README.md", "c"))
    compile_program(tmp_path / "reply.o", "-c", source, link=False)


def test_dtracelet_of_the_manual_records(root, tmp_path, out):
    (tmp_path / "writes.xml").write_text(block_of("docs/instruments.md", "xml"))
    record(out, "-i", tmp_path / "writes.xml", "echo", "four")
    assert "bytes = 5" in tracelight("print", "--event", "writes:write", out).stdout

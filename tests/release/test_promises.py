"""The two promises: what the released manual shows keeps working, and what users stored opens."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support import cluster as clusters
from support import manual
from support.paths import PREFIX, TRACELIGHT
from support.process import run, tracelight, wait_until
from support.recording import Trace, record
from support.released import assert_has_all_of, released_prefix
from support.sessions import Home, Puppet
from support.sshd import Sshd
from support.web import Server

pytestmark = pytest.mark.full

TODAYS_LIBRARY = {"LD_LIBRARY_PATH": str(PREFIX / "lib")}
EVERYTHING = ("-i", "default,heap,locks,off-cpu,microstates,read-write")


class Release:
    """Call it to run the released program."""

    def __init__(self, folder):
        self.prefix, self.folder = released_prefix(), folder
        self.program = self.prefix / "bin/tracelight"
        self.pages = [self.prefix / "manual/README.md", *self.prefix.glob("manual/docs/*.md")]

    def __call__(self, *words, **options):
        return run(self.program, *words, **options)

    def block(self, page, language):
        blocks = manual.blocks(self.prefix / "manual" / page)
        return next(text for each, text in blocks if each == language)

    def build(self, *words, compiler="cc"):
        """With its headers and library, as its manual says. Words may name its own sources."""
        folders = (self.prefix / "programs", self.prefix / "share/doc/tracelight/examples")
        found = [next((f / w for f in folders if (f / w).is_file()), w) for w in words]
        output = self.folder / Path(words[0]).stem
        search = {"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        flags = shlex.split(
            run("pkg-config", "--cflags", "--libs", "tracelight", env=search).stdout
        )
        common = ("-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{folders[0]}")
        run(compiler, *common, *found, *flags, "-o", output)
        return output


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def count(old):
    return old.build("count.c", "provider.c")


@pytest.fixture
def home(tmp_path):
    return {"TRACELIGHT_HOME": str(tmp_path / "home"), "LTTNG_HOME": str(tmp_path / "home")}


def assert_same_json(old, *words, **options):
    stored = json.loads(old(*words, **options).stdout)
    assert stored
    assert_has_all_of(json.loads(tracelight(*words, **options).stdout), stored)


def assert_opens_whole(old, trace):
    stored, new = old("print", trace), tracelight("print", trace)
    assert stored.stdout and new.stdout == stored.stdout
    assert_same_json(old, "info", "--json", trace)


@pytest.mark.parametrize(
    ("compiler", "sources"),
    [
        ("cc", ("every_field.c", "every_field_provider.c")),
        ("cc", ("own_api.c",)),
        ("c++", ("own_api_classes.cpp",)),
        ("cc", ("user_generic.c", "-DLTT_TRACE")),
    ],
    ids=["lttng", "own", "c++", "ltt-0.x"],
)
def test_its_programs_give_the_same_events_with_todays_library(compiler, sources, old, tmp_path):
    program = old.build(*sources, compiler=compiler)
    assert str(PREFIX) in run("ldd", program, env=TODAYS_LIBRARY).stdout
    printed = old("record", "-o", tmp_path / "then", "-e", "*", program).stdout
    now = record(tmp_path / "now", "-e", "*", program, env=TODAYS_LIBRARY)

    def events(trace):
        # Addresses differ from run to run.
        text = tracelight("print", "--no-delta", trace).stdout
        return re.sub(r"(?m)^\S+ |\{ cpu_id = \d+ \}, \{ vpid .*? \}, |0x[0-9A-F]{9,}", "", text)

    assert now.count > 0 and now.discarded == 0
    assert (now.stdout, events(now.path)) == (printed, events(tmp_path / "then"))


def test_its_programs_are_traced_by_todays_sessions(old, session, out):
    program = old.build("puppet.c", "puppet_provider.c", "provider.c")
    puppet = Puppet(session.spawn("env", f"LD_LIBRARY_PATH={PREFIX}/lib", program))
    session.start("now", out, "test:*")
    puppet.tell("numbers", 0, 100)
    session("destroy")
    assert Trace(out).numbers() == {0: list(range(100))}


def test_a_static_program_of_its_runs_on_and_is_recorded_or_named(old, out):
    program = old.build("provider.c", "count.c", "-static")
    trace = record(out, "-e", "*", program, 1, 10)
    assert trace.count == 10 or re.search(
        r"(?i)link.* again|another (version|release)", trace.stderr
    )


def test_every_option_of_its_help_is_still_there(old):
    def commands(program):
        return set(re.findall(r"^  (\w+)", run(program, "help").stdout, re.M))

    def options(program, command):
        return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", run(program, command, "-h").stdout))

    assert {"record", "print"} <= commands(old.program) <= commands(TRACELIGHT)
    assert {"-o", "--syscalls"} <= options(old.program, "record")
    for command in commands(old.program):
        assert options(old.program, command) <= options(TRACELIGHT, command), command


@pytest.fixture(scope="module")
def stored(old, tmp_path_factory):
    """A trace of the tutorial's service, with every instrument and side file."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    folder = tmp_path_factory.mktemp("stored")
    (folder / "writes.xml").write_text(old.block("docs/instruments.md", "xml"))
    rule = "syncing=syscall_entry_fsync..syscall_exit_fsync"
    words = (*EVERYTHING, "-i", "writes.xml", "-e", "no:such", "--span", rule)
    shutil.copy(old.prefix / "share/doc/tracelight/examples/orders.c", folder)
    old("record", "-o", "trace", *words, old.build(f"{folder}/orders.c"), cwd=folder)
    side_files = {path.name for path in (folder / "trace/.tracelight").iterdir()}
    assert side_files == {"version", "warnings", "spans", "instruments"}
    return folder / "trace"


def test_its_traces_open_whole(old, stored, home, tmp_path):
    assert_opens_whole(old, stored)
    assert "no:such" in tracelight("print", stored).stderr
    for table in ("events", "syscalls", "spans", "samples", "allocations"):
        query = ("sql", stored, f"SELECT count(*) AS n FROM {table}")
        assert tracelight(*query, env=home).stdout == old(*query, env=home).stdout
    for report, finding in (
        ("spans", r"(?s)(?=.*orders:request +1,000 )(?=.*syncing +4 )"),
        ("syscalls", "fsync"),
        ("cpu", "compute_prices"),
        ("heap", r"cache_customer +orders.c:73"),
        ("locks", "prices_lock"),
        ("io", r"14.1 MiB +4 +0  \S*ledger.dat"),
        ("sched", "worker"),
    ):
        assert re.search(finding, tracelight("report", report, stored, env=home).stdout), report
    why = tracelight("why", "--span", "request", "--id", 250, stored, env=home).stdout
    assert re.search(r"fsync on \S*ledger.dat", why)
    tracelight("check", "--max", "request.count=1000", "--max", "heap.leaked=1G", stored, env=home)
    with Server(tmp_path / "home", TRACELIGHT, "ui", "--no-open") as server:
        assert "writes" in json.dumps(server.open(stored).get("lanes")).lower()


def test_its_packs_open_whole(old, stored, tmp_path):
    old("pack", "--with-source", "-o", "whole.tar.zst", stored, cwd=tmp_path)
    middle = old("print", "--event", "syscall_entry_fsync", stored).stdout.split("]")[0][1:]
    old("pack", "--begin", middle, "-o", "part.tar.zst", stored, cwd=tmp_path)
    for name in ("whole", "part"):
        run("tar", "xf", f"{name}.tar.zst", cwd=tmp_path)
        assert_opens_whole(old, tmp_path / name)
    (stored.parent / "orders.c").unlink()
    tracelight("pack", "--with-source", "-o", "again.tar.zst", "whole", cwd=tmp_path)
    assert re.search(r"/sources/.*orders.c", run("tar", "tf", "again.tar.zst", cwd=tmp_path).stdout)


def test_the_trace_of_its_killed_recorder_opens(old, count, out):
    words = (old.program, "record", "-o", out, "-e", "*", count, 1, 100, "pause")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([str(word) for word in words], **pipes) as recorder:
        recorder.stdout.readline()
        os.write(recorder.stdin.fileno(), b"\n")
        wait_until(lambda: old("print", out, status=None).stdout.count("\n") == 100, "the flush")
        recorder.kill()
    assert (out / ".tracelight/live").exists()
    assert_opens_whole(old, out)


def test_its_saved_and_finished_sessions_open(old, count, program, tmp_path, out):
    with Home(tmp_path / "home", old.program) as then:
        then.start("night", out, "test:*", buffers=("--subbuf-size=64k", "--num-subbuf=8"))
        then("enable-event", "-u", "other:*", "--filter", "n > 4")
        then("enable-rotation", "--size", "1G")
        then("save")
        for _ in range(2):
            run(*then.command(count, 1, 10))
            then("rotate")
        settings = then("list", "night").stdout
        then("destroy")
        finished = then.json("list", "--finished")
    assert_opens_whole(old, out)

    with Home(tmp_path / "home") as now:
        assert_has_all_of(now.json("list", "--finished"), finished)
        now("load", "night")
        loaded = now("list", "night").stdout
        for setting in ("test:*", "other:*", "n > 4", "65536 bytes", "1073741824 bytes"):
            assert setting in settings and setting in loaded
        run(*now.command(program("count"), 1, 5))
        now("destroy")
        assert Trace(out).counts["test:number"] == 25
        (first,) = re.findall(r'"id": "(\d+)"', json.dumps(finished))
        now("delete", "--yes", first)
        assert Trace(out).counts["test:number"] == 5


def test_its_hosts_projects_experiments_and_instruments_open(old, count, home, tmp_path, out):
    options = {"env": home, "cwd": tmp_path}
    details = ("--user", "pi", "--port", 2222, "--sudo", "--description", "In the lab")
    old("host", "add", "board", "board.invalid", *details, "--subsystems", "files", **options)
    old("record", "--project", "p", "-e", "*", count, 1, 3, **options)
    old("record", "--project", "p", "-o", out, "-e", "*", count, 1, 4, **options)
    old("instruments", "new", "mine", **options)
    target = {"kind": "executable", "path": "/bin/echo", "arguments": "'a b'"}
    with Server(tmp_path / "home", old.program, "ui", "--no-open") as server:
        experiment = {"name": "nightly", "instruments": ["heap"], "target": target}
        experiments = server.ask("POST", "experiments", experiment)

    assert_same_json(old, "host", "list", "--json", **options)
    assert_same_json(old, "project", "list", "--json", **options)
    assert Trace(tmp_path / "home/projects/p").count == 7
    assert re.search(r"^mine ", tracelight("instruments", **options).stdout, re.M)
    tracelight("instruments", "check", tmp_path / "home/instruments/mine.xml", **options)
    with Server(tmp_path / "home", TRACELIGHT, "ui", "--no-open") as server:
        assert_has_all_of(server.get("experiments"), experiments)
        server.ask("POST", "run", experiments["experiments"][0])
        wait_until(lambda: server.get("run")["state"] == "finished", "the run")
        assert "a b" in server.get("run", output=0)["output"]
    tracelight("project", "rename", "p", "q", **options)
    tracelight("project", "delete", "--yes", "q", **options)
    assert not (tmp_path / "home/projects/q").exists() and Trace(out).count == 4


def test_its_dtracelets_record(root, old, tmp_path, out):
    (tmp_path / "writes.xml").write_text(old.block("docs/instruments.md", "xml"))
    record(out, "-i", tmp_path / "writes.xml", "echo", "four")
    assert "bytes = 5" in tracelight("print", "--event", "writes:write", out).stdout
    built_in = list(old.prefix.glob("share/**/instruments/*.xml"))
    assert built_in
    tracelight("instruments", "check", *built_in)


def test_its_streamed_traces_open_and_can_be_resumed(old, count, tmp_path, out):
    link = tmp_path / "bin/tracelight"
    link.parent.mkdir()
    link.symlink_to(old.program)
    with Sshd(tmp_path / "sshd", link) as host:
        host("record", "--host", "board", "-o", out, "-e", "*", count, 1, 10)
        assert (out / ".tracelight/clock").exists()
        assert_opens_whole(old, out)

        cut = tmp_path / "cut"
        script = f"echo ready; while [ ! -e {tmp_path}/go ]; do sleep 0.05; done; {count} 1 20"
        with host.spawn(
            "record", "--host", "board", "-o", cut, "-e", "*", "sh", "-c", script
        ) as client:
            client.stdout.readline()
        (tmp_path / "go").touch()
        assert (cut / ".tracelight/source").exists()
        # Both ends are upgraded while the trace waits.
        link.unlink()
        link.symlink_to(TRACELIGHT)
        host("host", "resume", cut)
    assert Trace(cut).numbers() == {0: list(range(20))}


def test_its_clickhouse_tables_open(clickhouse, old, stored, program, tmp_path, out):
    with clusters.running_cluster(tmp_path / "cluster") as cluster:
        load = ("export", "--to", "clickhouse", "--url", cluster.url, "--cluster", clusters.NAME)
        old(*load, stored)
        events = "SELECT count() FROM tracelight.events"
        loaded = int(cluster.query(events))
        assert loaded > 0
        assert_same_json(old, "report", "syscalls", "--json", "--clickhouse", cluster.url)
        assert "compute_prices" in tracelight("report", "cpu", "--clickhouse", cluster.url).stdout

        tracelight(*load, stored, record(out, "-e", "*", program("count"), 1, 5).path)
        assert int(cluster.query(events)) == loaded + 5

"""Dtracelets that run D: how what a script prints becomes events, and the built-in ones."""

import json
import re
import subprocess

import pytest

from support.paths import SANITIZED_TRACELIGHT, SHARED, TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program, source_file
from support.recording import record, recording

TUTORIAL = SHARED / "sources" / "dlight-tutorial.txt"
STACK_MAP = """<profpckt kind="0" name="STKIDXMAP"><field name="THRID" type="UINT32"/>
  <field name="STKIDX" type="UINT32"/><field name="STKUID" type="UINT64"/></profpckt>"""


@pytest.fixture(scope="module")
def file_io(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("io") / "file_io", "file_io.c", link=False)


@pytest.fixture
def write(tmp_path):
    """An instrument `it`, whose packet 1 is `row`, with the fields given as name="TYPE"."""

    def write(script, more="", **fields):
        listed = "".join(f'<field name="{name}" type="{type}"/>' for name, type in fields.items())
        path = tmp_path / "it.xml"
        path.write_text(f"""<dtracelet name="It">\n<script><![CDATA[\n{script}\n]]></script>
            <data>{more}<profpckt kind="1" name="row">{listed}</profpckt></data></dtracelet>""")
        return path

    return write


def query(path, text):
    return json.loads(tracelight("sql", "--json", path, text).stdout)


def callers(path, event):
    """For each of the events, its stack's functions as "outer;inner"."""
    paths = dict(map(dict.values, query(path, "SELECT stack, path FROM stacks")))
    rows = query(path, f'SELECT stack FROM "{event}"')
    return [paths.get(row["stack"], "") for row in rows]


def test_each_type_and_way_of_printing(root, write, out):
    script = r"""
        BEGIN { printf("1 -5 %u 0x10 2.5 word\n\n  1 1 2", -1L); }
        BEGIN { printf(" 3 4e3 \"%s\"\r\n", "two \"quoted\"\nlines"); }
        BEGIN { @["seven"] = sum(7); }
        END { printa("1 0 %@d 0 0 ", @); trace("end"); }
    """
    path = write(script, a="INT32", b="UINT64", c="UINT32", d="DOUBLE", e="STRING")
    trace = record(out, "-i", path, "true", program=SANITIZED_TRACELIGHT)
    assert [list(payload.values()) for _, payload in trace.payloads("it:*")] == [
        [-5, 2**64 - 1, 16, 2.5, "word"],
        [1, 2, 3, 4000, 'two "quoted"\nlines'],
        [0, 7, 0, 0, "end"],
    ]


@pytest.mark.parametrize("kind", ["1", " 1"], ids=["typed", "text"])
def test_a_record_format_gives_what_its_text_would(root, write, out, kind):
    record_format = rf'"{kind} %d %d \"%s\"\n"'
    script = rf"""BEGIN {{
        printf({record_format}, -1, -1, "two \"quoted\"\nlines");
        printf({record_format}, 0xffffffffu, (char)-2, "");
        printf({record_format}, 1L << 32, 0, "wide");
        printf("1 5 6 earlier\nbegun ");
        printf({record_format}, 7, 8, "ended");
    }}"""
    trace = record(out, "-i", write(script, a="INT32", b="UINT64", c="STRING"), "true")
    assert [list(payload.values()) for _, payload in trace.payloads("it:*")] == [
        [-1, 2**64 - 1, 'two "quoted"\nlines'],
        [-1, 2**64 - 2, ""],
        [f'{kind} 4294967296 0 "wide"'],
        [5, 6, "earlier"],
        [f'begun {kind} 7 8 "ended"'],
    ]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("hello there", "it does not begin with the kind of a <profpckt>"),
        ("2 5", "no <profpckt> has its kind"),
        ("1", "it ends before the field n of row"),
        ("1 5 6", "it has more words than row has fields"),
        ("1 4294967296", "the field n of row cannot hold its value"),
    ],
)
def test_a_line_that_is_no_record_is_kept(root, write, out, line, cause):
    trace = record(out, "-i", write(f'BEGIN {{ printf("{line}\\n1 9\\n"); }}', n="INT32"), "true")
    assert trace.payloads("it:*") == [("it:printed", {"text": line}), ("it:row", {"n": 9})]
    assert cause in trace.stderr and cause in tracelight("info", out).stderr


def test_faults_and_idle_probes_are_told(root, write, out):
    script = """syscall::exit_group:entry { printf("1 %d\\n", *(int *)copyin(8, 4)); }
        pid$1::no_such_function:entry { printf("1 1\\n"); }"""
    said = record(out, "-i", write(script, n="INT32"), "true").stderr
    assert "invalid address (0x8) in action #1 at line 3" in said
    assert re.search(r"pid\d+::no_such_function:entry matched no probe", said)


def test_dropped_records_are_counted(root, write, out):
    script = """#pragma D option bufsize=256k
        syscall::write:entry { printf("1 %d\\n", arg2); ustack(); }"""
    path, count = write(script, n="INT32", stack="STACK"), 20_000
    load = f"kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count={count} status=none"
    trace = record(out, "-i", path, "sh", "-c", f"{load}; kill -CONT $PPID")
    assert trace.discarded and trace.counts["it:row"] + trace.discarded == count


def test_the_buffer_follows_the_recorders_options(root, out):
    load = "kill -STOP $PPID; dd if=/dev/zero of=/dev/null bs=1 count=2000; kill -CONT $PPID"
    small = ("--subbuf-size", "256k", "--num-subbuf", 2)
    assert record(out / "small", *small, "-i", "read-write", "sh", "-c", load).discarded
    assert not record(out / "usual", "-i", "read-write", "sh", "-c", load).discarded


def test_mistakes_are_told_by_their_line_in_the_file(write):
    path = write("BEGIN\n{ printf(nothing); }", n="INT32")
    said = run(SANITIZED_TRACELIGHT, "instruments", "check", path, status=1).stderr
    assert f"{path}:4:" in said and said.count(str(path)) == 1
    path = write('BEGIN { printf("1\\n"); }', stack="STACK")
    said = run(SANITIZED_TRACELIGHT, "instruments", "check", path, status=1).stderr
    assert "row has a stack, but the script takes none" in said


def test_only_the_commands_tree_is_watched(root, write, out):
    path = write('syscall::write:entry { printf("1 %d\\n", arg2); }', n="INT32")
    with recording(out, "-i", path, "sh", "-c", "echo up; read _; /bin/echo child") as live:
        live.reach("up")
        run("echo", "a stranger")
        live.resume()
        assert [event["n"] for event in live.finish().events("it:row")] == [3, 6]


@pytest.mark.full
def test_the_whole_system_is_watched_under_a(guest, write, out):
    path = write('syscall::write:entry { printf("1 %s\\n", execname); }', name="STRING")
    others = "while echo >/dev/null; do sleep 0.2; done &"
    line = f"{others} {TRACELIGHT} record -o {out} -i {path} -a --duration 2s"
    run(*guest, "sh", "-c", f"{line}; kill $!")
    names = set(re.findall(r', { name = "(.*)" }$', tracelight("print", out).stdout, re.M))
    assert "sh" in names and "tracelight" not in names


def test_a_stack_may_be_raised_after_its_record(root, write, file_io, out, tmp_path):
    script = """#pragma D option destructive
        collector$1:::ustack { printf("0 %d %d %u\\n", tid, self->index++, arg0); }
        syscall::fsync:entry { printf("1 %d\\n", 0); }
        syscall::fsync:return { raise(29); }"""
    record(out, "-i", write(script, STACK_MAP, STKIDX="UINT32"), file_io, "x", cwd=tmp_path)
    (stack,) = callers(out, "it:row")
    assert "main;commit;fsync" in stack


def test_the_tutorials_monitor_once_mended(root, file_io, out, tmp_path):
    if not TUTORIAL.exists():
        pytest.skip("needs ../shared")
    text = re.search('<dtracelet name="Read/Write.*?</dtracelet>', TUTORIAL.read_text(), re.S)[0]
    text = re.sub("<--.*?-->|Visualization part", "", text, flags=re.S)
    path = tmp_path / "monitor.xml"
    path.write_text(text.replace(" /data\n", " syscall::write:entry\n"))
    trace = record(out, "-i", path, file_io, "x", cwd=tmp_path)
    records = trace.events("monitor:RW")
    pairs = zip(records, callers(out, "monitor:RW"), strict=True)
    logged = [(row["NBYTES"], stack) for row, stack in pairs if row["FNAME"] == f"{tmp_path}/log"]
    assert [size for size, _ in logged] == [*range(1, 101)]
    assert all("main;append_entry;write" in stack for _, stack in logged)
    mapped = {(e["THRID"], e["STKIDX"]): e["STKUID"] for e in trace.events("monitor:STKIDXMAP")}
    assert all(mapped[row["THRID"], row["STKIDX"]] == row["stack"] for row in records)


def test_off_cpu_tells_where_and_how_long(machine, out, tmp_path):
    program = compile_program(tmp_path / "time_spent", "time_spent.c", link=False)
    trace = record(out, "-i", "off-cpu", program, "sleep", "io", on=machine)
    blocks = zip(trace.events("off_cpu:block"), callers(out, "off_cpu:block"), strict=True)
    long = [(e, stack) for e, stack in blocks if e["duration_ns"] > 1e8 and "subject" in stack]
    phases = [line.split() for line in trace.stdout.splitlines()]
    for (event, stack), (_, wall_ns, _), call in zip(long, phases, ("usleep", "read"), strict=True):
        assert call in stack and event["procname"] == "subject"
        assert event["duration_ns"] <= int(wall_ns)

    threads = json.loads(tracelight("report", "sched", "--json", out).stdout)
    (subject,) = (thread for thread in threads if thread["name"] == "subject")
    assert {row["max_ns"] for row in subject["off_cpu"][:2]} == {e["duration_ns"] for e, _ in long}
    assert subject["blocked_ns"] == sum(row["total_ns"] for row in subject["off_cpu"])
    assert re.search(r"Off the CPU for .*\n +usleep", tracelight("report", "sched", out).stdout)


def test_hotspots_static_probes(root, write, out, tmp_path):
    script = """hotspot$1:::class-loaded { printf("1 \\"%s\\"\\n", copyinstr(arg0, arg1)); }"""
    run("javac", "-d", tmp_path, source_file("Primes.java"))
    path = write(script, name="STRING")
    trace = record(out, "-i", path, "java", "-cp", tmp_path, "demo.Primes")
    names = [event["name"] for event in trace.events("it:row")]
    assert names.count("demo/Primes") == 1 and "java/lang/String" in names


@pytest.mark.full
@pytest.mark.parametrize("attaches", [False, True], ids=["started", "attached"])
def test_statements_of_a_real_mariadb(root, out, tmp_path, attaches):
    socket, data = tmp_path / "socket", tmp_path / "data"
    data.mkdir()
    server = ["/usr/sbin/mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables"]
    server += ["--skip-networking", "--skip-innodb", "--default-storage-engine=MyISAM"]
    server += [f"--datadir={data}", f"--socket={socket}"]
    statements = [
        "CREATE DATABASE shop",
        "CREATE TABLE shop.item (name TEXT)",
        "insert INTO shop.item\nVALUES ('a \"b\"')",
        "SELECT SLEEP(0.2)",
    ]

    def ask(statement, **options):
        return run("mariadb", "--no-defaults", "-S", socket, "-e", statement, **options)

    with subprocess.Popen(server if attaches else ["true"], stderr=subprocess.DEVNULL) as alone:
        try:
            if attaches:
                wait_until(lambda: not ask("DO 1", status=None).returncode, "the server")
            with recording(
                out, "-i", "default,mysql", *(("-p", alone.pid) if attaches else server)
            ) as live:
                wait_until(lambda: not ask("DO 1", status=None).returncode, "the server")
                wait_until(lambda: not attaches or "Ctrl-C" in live.log.read_text(), "the probes")
                for statement in statements:
                    ask(statement)
                ask("SHUTDOWN")
                events = live.finish().events("mysql:statement")
        finally:
            alone.kill()
    found = [event for event in events if event["text"] in statements]
    assert [event["text"] for event in found] == statements
    assert [event["verb"] for event in found] == ["CREATE", "CREATE", "INSERT", "SELECT"]
    assert found[-1]["duration_ns"] >= 2e8

    spans = query(out, "SELECT duration_ns, tid FROM spans WHERE name = 'mysql:statement'")
    assert spans == [{"duration_ns": e["duration_ns"], "tid": e["vtid"]} for e in events]
    number = events.index(found[-1]) + 1
    why = json.loads(tracelight("why", "--json", "--span", "statement", "--id", number, out).stdout)
    assert why["duration_ns"] == found[-1]["duration_ns"]
    assert why["parts"][0]["kind"] == "blocked" and why["parts"][0]["duration_ns"] >= 1.9e8

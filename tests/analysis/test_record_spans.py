"""An instrument's record that has a duration is a span, in every view."""

import json

import pytest

from support.generators.scripted import EPOCH_NS, Script, by_name, thread
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run
from support.programs import compile_program
from support.recording import record
from support.released import released_prefix
from support.viewers import read_chrome, read_perfetto

JOBS = """<dtracelet name="Jobs" mode="pid"><script><![CDATA[{script}]]></script>
<data><profpckt kind="1" name="job"><field name="n" type="INT32"/>
  <field name="since" type="UINT64" noshow="1"/><field name="took" type="INT64"/>{more}</profpckt>
<profpckt kind="2" name="note"><field name="took" type="INT64"/></profpckt></data>
<vis type="Timeline"><timestamp value="since"/>
  <graph key="vtid"><color value="n"/><duration value="took"/></graph></vis></dtracelet>"""
STORED = JOBS.format(script="BEGIN {}", more="")
TIMES_EACH_JOB = r"""
    pid$1:a.out:job:entry { self->n = arg0; self->since = timestamp; }
    pid$1:a.out:job:return
    { printf("1 %d %d %d\n", self->n, self->since, timestamp - self->since); }
"""
TELLS_THE_LAST_AT_EXIT = r"""
    pid$1:a.out:job:entry { worker = tid; since = timestamp; }
    pid$1:a.out:job:return { took = timestamp - since; }
    syscall::exit_group:entry { printf("1 0 %d %d %d\n", since, took, worker); }
"""
PROGRAM = """#include <pthread.h>
#include <unistd.h>
__attribute__((noipa)) int job(int n) { return usleep(n == 3 ? 200000 : 100) + n; }
static void *work(void *none) { for (int n = 1; n <= 5; n++) job(n); return none; }
int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }
"""


def ask(*words, **options):
    return json.loads(run(SANITIZED_TRACELIGHT, *words, "--json", **options).stdout)


def spans(trace, *words):
    query = "SELECT ts, duration_ns, name, tid, fields, outcome FROM spans"
    return ask("sql", *words, trace, query)


def times(trace):
    return [(row["ts"] - EPOCH_NS, row["duration_ns"], row["tid"]) for row in spans(trace)]


def store(trace, text=STORED, name="jobs"):
    (trace / ".tracelight" / "instruments").mkdir(parents=True, exist_ok=True)
    (trace / ".tracelight" / "instruments" / f"{name}.xml").write_text(text)
    return trace


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    (folder / "jobs.c").write_text(PROGRAM)
    (folder / "jobs.xml").write_text(JOBS.format(script=TIMES_EACH_JOB, more=""))
    return compile_program(folder / "jobs", folder / "jobs.c", link=False)


def check_recording(trace):
    query = 'SELECT since, took, tid AS vtid, pid AS vpid FROM "jobs:job"'
    jobs = ask("sql", trace, query)
    assert len(jobs) == 5 and jobs[0]["vtid"] != jobs[0]["vpid"]
    assert [(row["name"], row["duration_ns"], row["tid"]) for row in spans(trace)] == [
        ("jobs:job", job["took"], job["vtid"]) for job in jobs
    ]
    row = by_name("spans", trace)["jobs:job"]
    assert (row["count"], row["total_ns"]) == (5, sum(job["took"] for job in jobs))

    why = ask("why", "--span", "job", "--id", 3, trace)
    assert why["duration_ns"] == jobs[2]["took"]
    assert why["fields_text"] == f"n = 3, since = {jobs[2]['since']}, took = {jobs[2]['took']}"
    assert [each["vtid"] for each in why["threads"]] == [jobs[2]["vtid"]]
    longest = why["parts"][0]
    assert (longest["kind"], longest["call"]) == ("blocked", "clock_nanosleep")
    assert longest["duration_ns"] > 190e6


def test_a_recording_and_its_pack(root, program, out, tmp_path):
    record(out, "-i", "default,off-cpu,read-write,locks", "-i", f"{program}.xml", program)
    check_recording(out)
    run(SANITIZED_TRACELIGHT, "pack", "-o", tmp_path / "pack.tar.zst", out)
    check_recording(tmp_path / "pack.tar.zst")


@pytest.mark.full
def test_a_recording_by_the_first_release(root, program, out):
    old = released_prefix() / "bin/tracelight"
    run(old, "record", "-o", out, "-i", "default", "-i", f"{program}.xml", program)
    check_recording(out)


def test_a_record_can_name_the_thread_that_did_the_work(root, program, out, tmp_path):
    field = '<field name="tid" type="INT32"/>'
    (tmp_path / "late.xml").write_text(JOBS.format(script=TELLS_THE_LAST_AT_EXIT, more=field))
    (job,) = record(out, "-i", "default", "-i", tmp_path / "late.xml", program).events("late:job")
    why = ask("why", "--span", "late:job", out)
    assert [each["vtid"] for each in why["threads"]] == [job["tid"]] != [job["vtid"]]
    assert "clock_nanosleep" in str(why["parts"])


def test_a_run_without_the_instrument_has_not_recorded_its_spans(root, program, out):
    for name in "ab":
        record(out / name, "-i", f"{program}.xml", program)
    (out / "other.xml").write_text(JOBS.format(script=TIMES_EACH_JOB, more=""))
    record(out / "without", "-e", "*", "-i", out / "other.xml", program)
    assert not run(SANITIZED_TRACELIGHT, "report", "spans", out / "a").stderr
    assert "not_recorded" not in str(ask("diff", "spans", out / "a", out / "b"))
    rows = ask("diff", "spans", out / "a", out / "without")
    verdicts = {row["name"]: row["verdict"] for row in rows}
    assert verdicts == {"jobs:job": "not_recorded", "other:job": "not_recorded"}
    run(SANITIZED_TRACELIGHT, "check", "--max", "job.count=5", out / "a")
    run(SANITIZED_TRACELIGHT, "check", "--max", "job.count=4", out / "a", status=4)


def test_where_in_time_a_record_lies(out):
    script, start = Script(out), 10**10
    script.user(start, "jobs:note", thread(5), took=70)
    for at, since, took in (
        (100, 40, 60),  # the usual
        (200, 110, 30),  # printed late
        (300, 300, 50),  # its timestamp only repeats the event's time
        (400, 10**15, 20),  # on another clock
        (500, -start + 5, 20),
        (600, -50, 650),  # begun before the trace
        (700, 700, -5),
    ):
        script.user(start + at, "jobs:job", thread(5), n=0, since=start + since, took=took)
    trace = store(script.write())
    wanted = [(40, 60), (110, 30), (250, 50), (380, 20), (480, 20), (-50, 650)]
    assert times(trace) == [(start + since, took, 5) for since, took in wanted]
    assert by_name("spans", trace)["jobs:job"]["unmatched_ends"] == 1
    assert json.loads(spans(trace)[0]["fields"]) == {"n": 0, "since": start + 40, "took": 60}


def overlapping(out):
    script = Script(out)
    script.user(10, "app:work_begin", thread(5))
    script.user(30, "app:work_end", thread(5))
    script.user(50, "jobs:job", thread(5), n=1, since=20, took=30)
    script.user(70, "jobs:job", thread(5), n=2, since=40, took=30)
    return store(script.write())


@pytest.mark.parametrize(("to", "read"), [("perfetto", read_perfetto), ("chrome", read_chrome)])
def test_it_is_exported_once(to, read, out, tmp_path):
    run(SANITIZED_TRACELIGHT, "export", "--to", to, "-o", tmp_path / "file", overlapping(out))
    shown = read((tmp_path / "file").read_bytes())
    assert not shown.instants
    slices = sorted(shown.slices, key=lambda each: each.begin)
    assert [(s.name, s.tid, s.begin - EPOCH_NS, s.end - EPOCH_NS) for s in slices] == [
        ("app:work", 5, 10, 30),
        ("jobs:job", 5, 20, 50),
        ("jobs:job", 5, 40, 70),
    ]
    assert slices[1].arguments == {"n": 1, "since": 20, "took": 30}


def test_it_is_drawn_once(server, out):
    script = Script(out / "more")
    script.user(80, "jobs:job", thread(5), n=3, since=80, took=-1)
    (lane,) = server.open(store(script.write())).lanes()
    assert (lane["kind"], lane["count"]) == ("instrument", 1)

    trace = server.open(overlapping(out / "usual"))
    lanes = [(lane["kind"], lane["count"]) for lane in trace.lanes()]
    assert lanes == [("instrument", 2), ("spans", 1)]
    rows = trace.get("report", kind="spans")["report"]
    assert {row["name"]: row["count"] for row in rows} == {"jobs:job": 2, "app:work": 1}


def test_a_rule_can_use_the_events_or_take_the_name(out):
    trace = overlapping(out)
    rows = by_name("spans", "--span", "gap=jobs:job..jobs:job", trace)
    assert (rows["gap"]["total_ns"], rows["jobs:job"]["total_ns"]) == (20, 60)
    rows = by_name("spans", "--span", "jobs:job=work_end..jobs:job", trace)
    assert rows["jobs:job"]["total_ns"] == 20


def test_no_built_in_instrument_but_mysql_makes_spans(out):
    script = Script(out)
    fields = {"since_ns": 5, "begin_ns": 5, "duration_ns": 5}
    for name in ["locks:wait", "locks:idle", "locks:hold", "off_cpu:block", "read_write:io"]:
        script.user(10, name, thread(5), **fields)
    script.user(10, "mysql:statement", thread(5), **fields)
    script.write()
    for file in (ROOT / "instruments").glob("*.xml"):
        store(out, file.read_text(), file.stem)
    assert [row["name"] for row in spans(out)] == ["mysql:statement"]


def test_each_recording_has_its_own_definition(out):
    for name, duration in (("a", "took"), ("b", "n")):
        script = Script(out / name)
        script.user(100, "jobs:job", thread(5), n=7, since=0, took=30)
        store(
            script.write(), STORED.replace('duration value="took"', f'duration value="{duration}"')
        )
        metadata = out / name / "ust" / "metadata"
        metadata.write_text(metadata.read_text().replace('uuid = "00', f'uuid = "{name}0'))
    assert sorted(row["duration_ns"] for row in spans(out)) == [7, 30]


def test_a_definition_that_cannot_be_read_is_told(out):
    store(overlapping(out), "<dtracelet")
    assert "jobs.xml" in run(SANITIZED_TRACELIGHT, "report", "spans", out).stderr

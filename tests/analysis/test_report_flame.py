"""The page's flame graph gives the figures that the reports give."""

import shutil

from support.generators.scripted import Samples, Script, report, thread
from support.paths import ROOT


def with_profilers(trace):
    folder = trace / ".tracelight" / "instruments"
    folder.mkdir(parents=True)
    for name in ("clock-profiler", "java-ticker"):
        shutil.copy(ROOT / "instruments" / f"{name}.xml", folder)
    return trace


def totals(flame):
    return flame["unit"], [(node["name"], node["total"]) for node in flame["nodes"]]


def lanes(trace):
    return [lane for group in trace.get("lanes")["groups"] for lane in group["lanes"]]


def test_spans_without_a_sure_end_have_no_time(server, out):
    script = Script(out)
    for time in range(10, 60, 10):
        script.user(time, "app:job_begin", thread(1))
    script.user.lose(60, 70)
    script.user(80, "app:job_end", thread(1))
    for time, event in [(100, "job_begin"), (110, "io_begin"), (115, "io_end"), (130, "job_end")]:
        script.user(time, f"app:{event}", thread(1))
    script.user(9000, "app:tick", thread(1))
    flame = server.open(script.write()).get("flame")
    assert totals(flame) == ("ns", [("all", 30), ("app:job", 30), ("app:io", 5)])
    assert flame["untimed"] and report("spans", out)[0]["total_ns"] == 30


def test_java_samples_replace_native_ones_and_each_weighs_its_period(server, out):
    script = Samples(out)
    script.sample(10, ["App.run"], thread(8, 7), 1000, "java_ticker:sample")
    script.sample(20, ["[generated code]"], thread(8, 7), 100)
    script.sample(30, ["collect"], thread(9, 7), 100)
    script.sample(40, ["collect"], thread(9, 7), 300)
    trace = server.open(with_profilers(script.write()))
    unit, nodes = totals(trace.get("flame"))
    reported = {row["function"]: row["self_ns"] for row in report("cpu", out)["functions"]}
    assert reported == {"App.run": 1000, "collect": 400}
    assert (unit, dict(nodes)) == ("ns", {"all": 1400, **reported})

    native = next(lane for lane in lanes(trace) if lane["name"] == "t8 8")
    assert totals(trace.get("flame", lanes=native["id"])) == (
        "samples",
        [("all", 1), ("[generated code]", 1)],
    )


def test_containers_have_lanes_of_their_own(server, out):
    script = Samples(out)
    for namespace in (41, 42):
        script.sample(10 * namespace, ["main"], thread(1, pid_ns=namespace))
        script.user(10 * namespace + 2, "app:depth", thread(1, pid_ns=namespace), counter=namespace)
    trace = server.open(with_profilers(script.write()))
    groups = [[lane["kind"] for lane in group["lanes"]] for group in trace.get("lanes")["groups"]]
    assert sorted(groups) == [["counter"], ["counter"], ["instrument", "instrument"]]

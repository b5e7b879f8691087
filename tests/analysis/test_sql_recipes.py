"""Every recipe of docs/sql-recipes.md, on a recording of tests/programs/shop.c."""

import json
import re

from support.generators.every_fact import write_every_fact
from support.generators.scripted import by_name, report
from support.paths import ROOT
from support.process import tracelight
from support.programs import compile_program
from support.recording import record
from support.sql import objects, value

RECIPE = re.compile(r"^## (.*?)\n\n```sql\n(.*?)```", re.M | re.S)
LOCKS = "Where do threads wait for locks?"


def test_recipes(root, tmp_path, out):
    shop = compile_program(tmp_path / "shop", "shop.c")
    trace = record(out, "-i", "default", "-i", "heap", shop, "day", tmp_path / "receipts")
    page = (ROOT / "docs" / "sql-recipes.md").read_text()
    answers = {title: objects(out, query) for title, query in RECIPE.findall(page)}
    assert len(answers) == page.count("\n## ")
    spans, calls = by_name("spans", out), by_name("syscalls", out)
    (sched,) = report("sched", out)

    counts = answers.pop("What is in the trace?")
    assert {row["name"]: row["events"] for row in counts} == trace.counts
    rates = answers.pop("How does the rate of an event change?")
    assert sum(row["events"] for row in rates) == 3000

    percentiles = answers.pop("What are the percentiles of each span?")
    assert len(percentiles) == 2
    assert all(row.items() <= spans[row["name"]].items() for row in percentiles)

    during = answers.pop("What did the thread do during the slowest span?")
    assert (during[0]["name"], during[0]["after_ns"]) == ("shop:order_begin", 0)
    assert (during[-1]["name"], during[-1]["after_ns"]) == (
        "shop:order_end",
        spans["shop:order"]["max_ns"],
    )
    inside = answers.pop("Which calls does each kind of span make?")
    inside = {(row["span"], row["call"]): row["calls"] for row in inside}
    assert inside["shop:order", "write"] == 3 and ("shop:pay", "write") not in inside

    states = answers.pop("In which states does each kind of span spend its time?")
    for name in ("shop:order", "shop:pay"):
        in_states = sum(row["total_ns"] for row in states if row["span"] == name)
        assert in_states == spans[name]["total_ns"]

    failures = answers.pop("Which calls fail, and on what path?")
    assert sum(row["calls"] for row in failures) == sum(row["errors"] for row in calls.values())
    assert any(row["path"] == "/etc/ld.so.preload" for row in failures)
    written = answers.pop("Which files are written most?")
    assert written[0] == {"file": str(tmp_path / "receipts"), "writes": 3, "bytes": 3006}
    assert answers.pop("Which program makes the most calls?") == [
        {"executable": str(shop), "calls": sum(row["count"] for row in calls.values())}
    ]

    blocked = answers.pop("What do threads block in?")
    assert sum(row["blocked_ns"] for row in blocked) == sched["blocked_ns"]
    assert "clock_nanosleep" in {row["syscall"] for row in blocked}
    (waits,) = answers.pop("How long do threads wait for a CPU?")
    assert (waits["tid"], waits["waited_ns"]) == (sched["vtid"], sched["cpu_wait_ns"])
    times = [event["time_ns"] for event in trace.events("shop:*")]
    (silence,) = answers.pop("Where is the longest silence between two events?")
    assert silence["gap_ns"] == max(b - a for a, b in zip(times, times[1:], strict=False))

    assert answers.pop("Which functions use the CPU inside one span?")[0]["function"] == "add_up"
    leaks = answers.pop("What leaks?")
    heap = json.loads(tracelight("report", "heap", "--json", out).stdout)
    assert sum(row["bytes"] for row in leaks) == heap["leaked_bytes"]
    assert "main;day;take_order" in leaks[0]["path"]
    busiest = answers.pop("Which lines allocate most often, and for how long?")
    assert sum(row["blocks"] for row in busiest if row["function"] == "take_order") == 3

    # The shop has one thread, so this one is asked of a trace with many.
    assert not answers.pop(LOCKS)
    busy = write_every_fact(tmp_path / "busy")
    waits = objects(busy, dict(RECIPE.findall(page))[LOCKS])
    assert sum(row["waited_ns"] for row in waits) == value(
        busy, "SELECT sum(duration_ns) FROM lock_waits WHERE stack NOT NULL"
    )
    assert not answers, "each recipe needs a check"

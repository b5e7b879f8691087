"""Lanes and tiles of traces in which the test decides every event."""

import os
import random
import re
import struct

from support.generators import synthetic
from support.generators.scripted import EPOCH_NS, Script, thread
from support.generators.synthetic import steps, write_trace
from support.paths import SANITIZED_TRACELIGHT
from support.process import run, wait_until
from support.web import Server, Trace, merged

DISPLAYS = """<dtracelet name="Shop"><script>BEGIN {}</script>
<data><profpckt kind="1" name="sale" uname="A sale">
  <field name="TILL" type="INT32"/>
  <field name="KIND" uname="Paid by" type="INT32">
    <state value="0" uname="Cash"/><state value="1" uname="Card"/></field>
  <field name="PRICE" uname="Price" type="INT64"/>
  <field name="TAX" type="INT64" noshow="true"/>
  <field name="WHEN" type="UINT64"/>
  <field name="TOOK" type="UINT64"/>
</profpckt></data>
<vis type="Timeline"><graph key="TILL"><color value="KIND"/><height value="PRICE"/></graph></vis>
<vis type="Timeline"><timestamp value="WHEN"/>
  <graph uname="Queue"><color value="TILL"/><duration value="TOOK"/></graph></vis>
<vis type="TimelineContinuous">
  <graph uname="Takings" mode="STACKED" scale="500">
    <plot uname="Net" value="PRICE" color="red"/><plot uname="Tax" value="TAX" color="green"/>
  </graph></vis>
</dtracelet>"""


def slices(row):
    return [(entry["at"], entry["length"], entry["name"]) for entry in row]


def test_threads_cpus_and_calls(server, out):
    script = Script(out)
    script.switch(1000, 0, 0, 7)
    script.call(1100, 1150, "openat", None, 3, dfd=-100, filename="/data/log", flags=1)
    script.kernel(1200, "syscall_entry_write", fd=3, count=512)
    script.switch(1300, 7, 1, 8)
    script.kernel(1500, "sched_waking", comm="t7", tid=7)
    script.switch(1600, 8, 0, 7)
    script.kernel(1700, "syscall_exit_write", ret=512)
    trace = server.open(script.write())
    status = trace.status()
    assert (status["origin_ns"], status["end"]) == (str(EPOCH_NS + 1000), 701)
    assert status["events"] == sum(status["activity"]["counts"]) == 8
    assert {"syscalls", "sched"} <= set(status["reports"])

    unknown, blocked, waiting, running = map(slices, trace.rows(trace.lane(kind="states", tid=7)))
    assert (unknown, blocked) == ([], [(300, 200, "Blocked")])
    assert waiting == [(500, 100, "Waiting for a CPU")]
    assert running == [(0, 300, "Running"), (600, 100, "Running")]
    (turns,) = trace.rows(trace.lane(name="CPU 0"))
    assert slices(turns) == [(0, 300, "t7"), (300, 300, "t8"), (600, 100, "t7")]
    calls = trace.lane(kind="calls", name="t7 7")
    assert slices(trace.rows(calls)[0]) == [(100, 50, "openat"), (200, 500, "write")]

    answer = trace.get("item", lane=calls["id"], from_=400, to=401)
    entry, leaving = answer["item"]["events"]
    assert answer["item"]["label"] == {"name": "write", "detail": "/data/log"}
    assert entry["fields"] == [{"name": "fd", "text": "3"}, {"name": "count", "text": "512"}]
    assert (entry["tid"], entry["thread"], leaving["name"]) == (7, "t7", "syscall_exit_write")
    assert sorted(other["label"]["name"] for other in answer["meanwhile"]) == ["Running", "t7"]
    assert [event["at"] for event in answer["before"]] == [0, 100, 150]
    assert [event["at"] for event in answer["after"]] == [300, 500, 600]
    assert trace.get("item", lane=calls["id"], from_=160, to=190) == {"item": None}
    assert [event["at"] for event in trace.events(tid=8)] == [300, 500]


def test_random_nested_spans_at_every_zoom(server, out):
    dice, script, time = random.Random(8), Script(out), 0
    rows, nest = [[] for _ in range(4)], []
    while time < 10**9 or nest:
        if not nest or (time < 10**9 and len(nest) < len(rows) and dice.random() < 0.5):
            nest.append((time, f"app:{dice.choice('abc')}{len(nest)}"))
            script.user(time, f"{nest[-1][1]}_begin", thread(5))
        else:
            begin, name = nest.pop()
            script.user(time, f"{name}_end", thread(5))
            rows[len(nest)].append((begin, time - begin, name))
        time += int(2 ** dice.uniform(0, 21))
    trace = server.open(script.write())
    lane = trace.lane(kind="spans")
    assert lane["count"] == sum(map(len, rows)) > 2000

    for shift in range(31):
        begin = dice.randrange(max(10**9 - (1000 << shift), 1))
        end = begin + (1000 << shift)
        for row, items in zip(trace.rows(lane, 1 << shift, from_=begin, to=end), rows, strict=True):
            got = [(e["at"], e["length"], e["busy"], e["count"], e["name"]) for e in row]
            assert got == merged(items, 1 << shift, begin, end)

    begin, end = 3 * 10**8, 7 * 10**8
    flame = trace.get("flame", from_=begin, to=end)
    for name in ("app:a0", "app:c3"):
        inside = (
            min(at + n, end) - max(at, begin) for at, n, x in rows[int(name[-1])] if x == name
        )
        total = sum(node["total"] for node in flame["nodes"] if node["name"] == name)
        assert total == sum(max(length, 0) for length in inside)
    assert sum(node["self"] for node in flame["nodes"]) == flame["nodes"][0]["total"]
    assert flame["unit"] == "ns"


def test_a_rule_makes_spans_that_overlap_and_cross_threads(tmp_path, out):
    script = Script(out)
    for time, name, tid, job in (
        (0, "put", 5, 1),
        (10, "put", 5, 2),
        (30, "done", 6, 1),
        (70, "done", 6, 2),
    ):
        script.user(time, f"app:{name}", thread(tid, 5), job=job)
    words = (SANITIZED_TRACELIGHT, "ui", script.write(), "--span")
    with Server(tmp_path / "home", *words, "job=put..done/job") as server:
        trace = Trace(server, 1).read()
        lane = trace.lane(kind="async")
        assert list(map(slices, trace.rows(lane))) == [[(0, 30, "job")], [(10, 60, "job")]]
        events = trace.get("item", lane=lane["id"], row=1)["item"]["events"]
        assert [(event["at"], event["tid"]) for event in events] == [(10, 5), (70, 6)]
        assert trace.get("report", kind="spans")["report"][0]["total_ns"] == 90
    assert "gone" in run(*words, "job=put..gone", status=None).stderr


def test_an_event_that_only_mentions_a_span_is_a_mark(server, out):
    script = Script(out)
    for time, name in enumerate(("app:job_begin", "app:parsed", "app:job_end")):
        script.user(time, name, thread(5), span_id=1)
    trace = server.open(script.write())
    assert [mark["name"] for mark in trace.rows(trace.lane(kind="events"))[0]] == ["app:parsed"]


def test_threads_that_were_not_followed_claim_no_states(server, out):
    script = Script(out)
    script.call(0, 5, "getpid", {"tid": 7, "pid": 7}, 7)
    script.switch(10, 7, 0, 8)
    script.switch(20, 9, 0, 7)
    script.switch(30, 7, 0, 9)
    script.switch(40, 9, 0, 7)
    trace = server.open(script.write())
    assert [lane["tid"] for lane in trace.lanes(kind="states")] == [7]
    turns = {turn["at"]: turn.get("doubt") for turn in trace.rows(trace.lane(kind="cpu"))[0]}
    assert (turns[20], turns[30]) == (None, "or other untraced threads")


def test_the_busiest_process_of_a_whole_system_comes_first(server, out):
    script = Script(out)
    for pid in (1, 2, 7, 8):
        dump = {"tid": pid, "pid": pid, "name": f"t{pid}", "type": int(pid == 2), "status": 5}
        script.kernel(pid, "lttng_statedump_process_state", **dump)
    script.switch(10, 0, 0, 7)
    script.switch(20, 7, 1, 8)
    for at in range(30, 90, 10):
        script.call(at, at + 5, "getpid", None, 8)
    script.switch(90, 8, 1, 0)
    script.kernel(100, "timer_tick")
    groups = server.open(script.write()).get("lanes")["groups"]
    assert [group["name"] for group in groups] == ["CPUs", "t8", "t7", "t1", "t2", "Other threads"]


def test_one_spike_in_a_counter_shows_from_afar(server, out):
    script = Script(out)
    for n in range(3000):
        script.user(n * 1000, "app:depth", thread(5), counter=9000 if n == 1234 else n % 7)
    trace = server.open(script.write())
    lane = trace.lane(kind="counter", name="app:depth")
    ((cell,),) = trace.rows(lane, 1 << 30)
    assert (cell["count"], cell["low"], cell["high"], cell["last"]) == (3000, 0, 9000, 2999 % 7)
    item = trace.get("item", lane=lane["id"])["item"]
    assert (item["at"], item["value"]) == (1234000, 9000)


def test_loss_is_where_it_happened(server, out):
    script = Script(out)
    script.user(100, "app:work_begin", thread(5))
    script.user.lose(200, 450, count=1234)
    script.user(500, "app:work_end", thread(5))
    script.user(600, "app:work_begin", thread(5))
    script.user(700, "app:note", thread(5))
    trace = server.open(script.write())
    assert trace.status()["discarded"] == 1234
    ((loss,),) = trace.rows(trace.lane(kind="loss"))
    assert (loss["at"], loss["length"]) == (100, 250)
    assert loss["detail"] == "1,234 events in ust/channel0_0"
    (spans,) = trace.rows(trace.lane(kind="spans"))
    assert [span["doubt"] for span in spans] == ["across lost events", "unfinished"]


def test_an_instruments_displays(server, out):
    script = Script(out)
    script.user(1000, "app:open", thread(5))
    for time, till, kind, price in ((2000, 1, 0, 100), (3000, 2, 1, 250), (3000, 1, 1, 40)):
        fields = {"TILL": till, "KIND": kind, "PRICE": price, "TAX": price // 10}
        script.user(time, "shop:sale", thread(5), **fields, WHEN=time - 600, TOOK=500)
    (out / ".tracelight" / "instruments").mkdir(parents=True)
    (out / ".tracelight" / "instruments" / "shop.xml").write_text(DISPLAYS)
    trace = server.open(script.write())
    assert trace.status()["warnings"] == []
    group = trace.get("lanes")["groups"][0]
    assert (group["name"], group["instrument"]) == ("Shop", "shop")
    first, second, queue, takings = group["lanes"]
    assert [lane["display"] for lane in group["lanes"]] == ["bars", "bars", "slices", "plot"]

    assert [(bar["at"], bar["high"]) for bar in trace.rows(first)[0]] == [(1000, 100), (2000, 40)]
    assert list(map(slices, trace.rows(queue))) == [
        [(400, 500, "1"), (1400, 500, "2")],
        [(1400, 500, "1")],
    ]
    assert [[e["last"] for e in row] for row in trace.rows(takings)] == [[100, 40], [110, 44]]
    assert takings["stacked"]
    assert takings["scales"][1] == {
        "name": "Tax",
        "color": "green",
        "low": 44,
        "high": 275,
        "top": 500,
    }

    # Two sales share this instant.
    for lane, row, price in ((first, 0, "40"), (second, 0, "250"), (queue, 1, "40")):
        at = 1400 if lane is queue else 2000
        (event,) = trace.get("item", lane=lane["id"], row=row, from_=at, to=at + 1)["item"][
            "events"
        ]
        assert event["title"] == "A sale"
        assert event["fields"][2] == {"name": "PRICE", "title": "Price", "text": price}
        assert "TAX" not in [field["name"] for field in event["fields"]]


def test_bars_that_last_are_merged_by_their_height(server, out):
    script = Script(out)
    for at, price, took in ((0, 5, 900), (1000, 70, 10), (2000, 0, 5000)):
        script.user(at, "shop:sale", thread(5), TILL=1, KIND=0, PRICE=price, TOOK=took)
    trace = script.write()
    stored = trace / ".tracelight" / "instruments"
    stored.mkdir(parents=True)
    (stored / "shop.xml").write_text(DISPLAYS.replace("<height", '<duration value="TOOK"/><height'))
    trace = server.open(trace)
    lane = trace.lane(display="bars")
    bars = [(bar["at"], bar["length"], bar["high"]) for bar in trace.rows(lane, 2)[0]]
    assert bars == [(0, 900, 5), (1000, 10, 70), (2000, 5000, 0)]
    highest = trace.get("item", lane=lane["id"])["item"]
    assert (highest["at"], highest["length"], highest["value"]) == (1000, 10, 70)
    assert trace.get("item", lane=lane["id"], from_=6000, to=6001)["item"]["at"] == 2000


def test_the_cache_is_used_stamped_and_disposable(tmp_path, out):
    def packets(count):
        return [steps(range(n * 10**4, (n + 1) * 10**4), n) for n in range(count)]

    def look():
        """The state in which it opens, and its number of events as tiles have it."""
        with Server(tmp_path / "home", SANITIZED_TRACELIGHT, "ui") as server:
            state = server.ask("POST", "traces", {"path": str(out)})["state"]
            trace = server.open(out)
            return state == "ready", sum(e["count"] for e in trace.rows(trace.lane(), 1024)[0])

    write_trace(out, packets(30))
    files = sorted(out.rglob("*"))
    assert look()[1] == 300_000
    assert look() == (True, 300_000)
    assert sorted(out.rglob("*")) == files

    write_trace(out, packets(31))
    assert look()[1] == 310_000
    (cache,) = (tmp_path / "home" / "cache").glob("*.timeline")
    cache.write_bytes(cache.read_bytes()[:-100] + bytes(68) + cache.read_bytes()[-32:])
    assert look()[1] == 310_000
    cache.unlink()
    assert look()[1] == 310_000


def test_answers_are_the_same_when_the_cache_comes_from_the_disk(tmp_path, out):
    metadata = synthetic.METADATA.replace("app:step", "app:a_begin").replace(
        "app:tick", "app:a_end"
    )
    metadata = metadata.replace(
        "event.header :=", "event.context := struct { u32 _vtid; };\nevent.header :="
    )
    body = b"".join(
        synthetic.short_event(n % 2, n * 10, struct.pack("<I", 5 + n // 2 % 20))
        + (b"" if n % 2 else synthetic.step_fields(n))
        for n in range(200_000)
    )
    write_trace(out, [synthetic.Packet(0, 2 * 10**6, body)], metadata=metadata)
    with Server(tmp_path / "home", SANITIZED_TRACELIGHT, "ui") as server:
        trace = server.open(out)
        lanes = ",".join(str(lane["id"]) for lane in trace.lanes(kind="spans"))
        wait_until(lambda: list((tmp_path / "home").rglob("*.timeline")), "the cache")
        (cache,) = (tmp_path / "home").rglob("*.timeline")
        for route, query in (("tiles", {"cell": 1024}), ("flame", {})):
            warm = trace.get(route, lanes=lanes, from_=10**5, to=10**6, **query)
            with cache.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            assert trace.get(route, lanes=lanes, from_=10**5, to=10**6, **query) == warm
        assert warm["nodes"][0]["total"] == 450_000


def test_a_changed_trace_is_opened_afresh(server, out):
    first = server.open(write_trace(out, [steps([1, 2])]))
    assert server.open(out).route == first.route
    second = server.open(write_trace(out, [steps([1, 2, 3])]))
    assert second.status()["events"] == 3
    server.get(first.route, status=404)
    server.ask("DELETE", second.route)
    assert server.get("traces") == {"traces": []}


def test_bad_requests_are_explained(server, out, tmp_path):
    trace = server.open(write_trace(out, [steps([1, 10**6])]))
    for route, query, status, message in (
        ("tiles", {"lanes": 1, "cell": 3}, 400, "power of two"),
        ("tiles", {"lanes": 1, "cell": 1}, 400, "at most 4096 cells"),
        ("tiles", {"lanes": "1,9", "cell": 4096}, 404, "no lane 9"),
        ("tiles", {"lanes": 1, "cell": 1, "from": "1.5"}, 400, "whole number"),
        ("events", {"from": 5, "to": 4}, 400, "ends before it begins"),
        ("events", {"filter": "n >"}, 400, "filter 'n >'"),
        ("events", {"cursor": "x"}, 400, "cursor"),
        ("item", {"lane": 1, "row": 7}, 400, "from 0 to 0"),
        ("flame", {"lanes": 1}, 400, "neither stacks nor spans"),
        ("report", {"kind": "--help"}, 400, "no report '--help'"),
        ("nothing", {}, 404, "no route"),
    ):
        assert message in trace.get(route, status=status, **query)["error"]
    assert "POST" in server.ask("POST", trace.route, {}, status=405)["error"]
    assert "bad JSON" in server.ask("POST", "traces", b"{", status=400)["error"]
    (tmp_path / "empty").mkdir()
    for name in ("empty", "absent"):
        path = str(tmp_path / name)
        assert path in server.ask("POST", "traces", {"path": path}, status=422)["error"]


def test_each_host_has_its_own_cpus_and_processes(server, out):
    for place, boot in (("a", "1"), ("b", "2")):
        script = Script(out / place)
        script.switch(1000, 0, 0, 7)
        script.user(1100, "app:hello", thread(7))
        script.switch(1000 + 200 * int(boot), 7, 1, 0)
        for file in script.write().rglob("metadata"):
            uuid = f'uuid = "{boot * 8}-0000-0000-0000-000000000000";'
            unrelated = re.sub(r'uuid = ".*";', "", file.read_text())
            file.write_text(unrelated.replace("clock {", "clock { " + uuid))
    assert not any("host" in group for group in server.open(out / "a").get("lanes")["groups"])
    trace = server.open(out)
    groups = [(group["kind"], group["host"]) for group in trace.get("lanes")["groups"]]
    assert groups == [(kind, host) for kind in ("cpus", "process") for host in ("box", "box (2)")]
    turns = sorted(slices(trace.rows(lane)[0]) for lane in trace.lanes(kind="cpu"))
    assert turns == [[(0, 200, "t7")], [(0, 400, "t7")]]

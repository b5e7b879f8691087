"""A click gives an item's own events, however many like them share their instant."""

import fcntl
import random
import re
import struct

from support.generators.scripted import Script, thread
from support.generators.synthetic import steps, write_trace
from support.paths import SANITIZED_TRACELIGHT
from support.process import wait_until
from support.web import Server, Trace

CPUS, END = 6, 24
WORK = """<dtracelet name="Work"><script>BEGIN {}</script>
<data><profpckt kind="1" name="done"><field name="n" type="INT64"/>
  <field name="since" type="UINT64"/><field name="took" type="UINT64"/></profpckt></data>
<vis type="Timeline"><timestamp value="since"/><graph><duration value="took"/></graph></vis>
</dtracelet>"""


class Crowd:
    """One process, whose threads do the same things on all CPUs at the same instants.

    Each event has its own `n`. `items` has the lane's kind and the `n`s of every item that ends.
    """

    def __init__(self, folder):
        self.script, self.dice = Script(folder), random.Random(5)
        self.items, self.open, self.times, self.owners = set(), {}, [], {}
        self.running = dict.fromkeys(range(CPUS), 0)
        for self.time in range(10, END):
            for self.cpu in range(CPUS):
                self.marked = set()
                if not self.running[self.cpu]:
                    self.switch()
                actions = (self.switch, self.call, self.span, self.job, self.mark, self.record)
                for action in self.dice.choices(actions, k=5):
                    action()
        (folder / ".tracelight" / "instruments").mkdir(parents=True)
        (folder / ".tracelight" / "instruments" / "work.xml").write_text(WORK)
        self.script.write()

    @property
    def tid(self):
        return self.running[self.cpu]

    def emit(self, domain, name, **fields):
        n, who = len(self.times), thread(self.tid, 100) if domain is self.script.user else None
        domain(self.time, name, who, self.cpu, n=n, **fields)
        self.times.append(self.time)
        self.owners[n] = self.tid
        return n

    def close(self, kind, first, last):
        # A click cannot single out an item with no length.
        if self.times[first] < self.times[last]:
            self.items.add((kind, first, last))

    def switch(self):
        prev = self.tid
        to = self.dice.choice([t for t in range(100 + self.cpu, 118, CPUS) if t != prev])
        self.running[self.cpu] = to
        names = {"prev_comm": f"t{prev}", "next_comm": f"t{to}"}
        ids = {"prev_tid": prev, "prev_state": 0, "next_tid": to}
        n = self.emit(self.script.kernel, "sched_switch", **names, **ids)
        if prev:
            self.close("cpu", self.open["state", prev], n)
            self.close("states", self.open["state", prev], n)
        if ("state", to) in self.open:
            self.close("states", self.open["state", to], n)
        self.open["state", prev] = self.open["state", to] = n

    def pair(self, kind, domain, names, **fields):
        first = self.open.pop((kind, self.tid), None)
        n = self.emit(domain, names[first is not None], **fields)
        if first is None:
            self.open[kind, self.tid] = n
        else:
            self.close(kind, first, n)

    def call(self):
        self.pair("calls", self.script.kernel, ("syscall_entry_read", "syscall_exit_read"))

    def span(self):
        self.pair("spans", self.script.user, ("app:step_begin", "app:step_end"))

    def job(self):
        self.pair("async", self.script.user, ("app:job_begin", "app:job_end"), span_id=self.tid)

    def mark(self):
        if self.tid not in self.marked:
            self.marked.add(self.tid)
            self.items.add(("events", self.emit(self.script.user, "app:note")))

    def record(self):
        n = self.emit(self.script.user, "work:done", since=self.time - 1, took=1)
        if self.time > 10:
            self.items.add(("instrument", n))

    def ended_by(self, time):
        return {item for item in self.items if self.times[item[-1]] <= time}


def n_of(event):
    return int(event["fields"][0]["text"])


def click_on_all(trace):
    """The items that have ended, as Crowd has them; and the first events of the others."""
    ended, begun = set(), set()
    for lane in trace.lanes():
        for row, entries in enumerate(trace.rows(lane, to=END)):
            for at in (entry["at"] for entry in entries):
                item = trace.get("item", lane=lane["id"], row=row, from_=at, to=at + 1)["item"]
                found = (lane["kind"], *map(n_of, item["events"]))
                if item.get("length") == 0:
                    continue
                is_whole = len(found) == 3 or lane["kind"] in ("events", "instrument")
                (ended if is_whole else begun).add(found)
    return ended, begun


def check_owners(trace, crowd):
    """The kernel's events name no thread. Each is of the one that the last switch put there."""
    events = trace.events(to=END, limit=1000)
    assert {n_of(event): event["tid"] for event in events} == crowd.owners


def test_read_and_cached(tmp_path, out):
    crowd = Crowd(out)
    write_trace(out / "more", [steps(range(1000, 101_000))])
    metadata = out / "more" / "metadata"
    metadata.write_text(metadata.read_text().replace('uuid = "00', 'uuid = "77'))
    for is_cached in (False, True):
        with Server(tmp_path / "home", SANITIZED_TRACELIGHT, "ui") as server:
            state = server.ask("POST", "traces", {"path": str(out)})["state"]
            assert state == "ready" or not is_cached
            trace = server.open(out)
            assert click_on_all(trace)[0] == crowd.items
            check_owners(trace, crowd)
            wait_until(lambda: list((tmp_path / "home").rglob("*.timeline")), "the cache")
    assert len({kind for kind, *_ in crowd.items}) == 7


def test_live(server, out):
    crowd = Crowd(out)
    with (out / ".tracelight" / "live").open("wb", buffering=0) as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        live.write(struct.pack("<Q", 14))
        trace = Trace(server, server.ask("POST", "traces", {"path": str(out)})["id"])
        for time in (14, 19):
            live.seek(0)
            live.write(struct.pack("<Q", time))
            wait_until(lambda time=time: trace.status()["read_to"] > time - 10, "the events")
            ended, begun = click_on_all(trace)
            assert ended == crowd.ended_by(time)
            later = crowd.items - ended
            open_now = {item[:2] for item in later if item[2:] and crowd.times[item[1]] <= time}
            assert open_now and open_now <= begun
        (out / ".tracelight" / "live").unlink()
    assert click_on_all(trace.read())[0] == crowd.items
    check_owners(trace, crowd)


def test_an_end_that_no_event_marks_has_none(server, out):
    script = Script(out)
    script.user(0, "app:work_end", thread(6), n=0)
    script.user(0, "app:work_begin", thread(5), n=1)
    script.kernel(0, "syscall_exit_read", {"tid": 7}, n=2)
    script.user(50, "app:work_end", thread(8), n=3)
    trace = server.open(script.write())
    for tid, wanted in ((6, [0]), (5, [1]), (7, [2])):
        item = trace.get("item", lane=trace.lane(tid=tid)["id"])["item"]
        assert list(map(n_of, item["events"])) == wanted


def test_a_span_that_is_cut_to_fit_keeps_its_events(server, out):
    script, count = Script(out), 131
    for time, edge in ((0, "begin"), (1000, "end")):
        for n in range(count):
            script.user(time + n, f"app:job_{edge}", thread(5), n=n, span_id=n)
    trace = server.open(script.write())
    item = trace.get("item", lane=trace.lane()["id"], row=128, from_=1129, to=1130)["item"]
    assert [(event["at"], n_of(event)) for event in item["events"]] == [(130, 130), (1130, 130)]


def test_an_id_means_the_thread_that_had_it_then_on_that_host(server, out):
    for boot, names in (("1", "ab"), ("2", "cd")):
        script = Script(out / boot)
        for time, name in zip((100, 200), names, strict=True):
            fork = {"parent_tid": 1, "parent_pid": 1, "child_tid": 7, "child_pid": 7}
            script.kernel(time, "sched_process_fork", {"tid": 1}, **fork, child_comm=name)
            script.kernel(time + 1, "timer_start", {"tid": 7}, name=name)
            script.switch(time + 2, 0, 0, 10 * int(boot) + time)
            script.kernel(time + 3, "timer_cancel", name=f"t{10 * int(boot) + time}")
            script.switch(time + 4, 10 * int(boot) + time, 1, 0)
        for file in script.write().rglob("metadata"):
            uuid = f'uuid = "{boot * 8}-0000-0000-0000-000000000000";'
            unrelated = re.sub(r'uuid = ".*";', "", file.read_text())
            file.write_text(unrelated.replace("clock {", "clock { " + uuid))
    events = server.open(out).events(event="timer_*")
    assert len(events) == 8
    assert [event["thread"] for event in events] == [event["fields"][0]["text"] for event in events]

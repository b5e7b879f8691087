"""
A seeded trace of a small server that has every kind of fact, and the cases that make them hard:
threads that start, end and change their name, a container, untraced threads on the same CPUs,
recursion, reused ids, stacks and locks that are named after their use, Java's samples, and loss.

Each thread is a Python generator. It yields where it may be preempted, or to go to sleep.
"""

import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from support.generators.scripted import Domain, Fields, Samples, Value
from support.paths import ROOT

PREEMPTED, ASLEEP, IN_DISK_WAIT, DEAD = 0, 1, 2, 64
READ, WRITE, SYNC = range(3)
MUTEX, CONDITION = 0, 2
HOST_NS, CONTAINER_NS = 4026531836, 4026532000
CPUS = 3
INSTRUMENTS = ("clock-profiler", "java-ticker", "mysql", "heap", "locks", "off-cpu", "read-write")

# None to go on running; or the state to sleep in, and whether an interrupt will end that.
Steps = Iterator[tuple[int, bool] | None]


@dataclass
class Lock:
    address: int
    name: str
    holder: "Thread | None" = None
    waiters: list["Thread"] = field(default_factory=list)
    is_named: bool = False


@dataclass(eq=False)
class Thread:
    tid: int
    pid: int
    name: str
    is_traced: bool = True
    cpu: int = 0
    frames: list[str] = field(default_factory=lambda: ["main"])
    steps: Steps = iter(())

    def own(self, number: int) -> int:
        """The process 300 is in a container, where its ids are lower."""
        return number - 290 if self.pid == 300 else number

    def context(self, is_kernel: bool) -> Fields:
        ids = {"vpid": self.own(self.pid), "vtid": self.own(self.tid)}
        more = {"pid": self.pid, "tid": self.tid} if is_kernel else {}
        namespace = CONTAINER_NS if self.pid == 300 else HOST_NS
        return {**ids, "procname": self.name, **more, "pid_ns": namespace}


class Server:
    def __init__(self, folder: Path, seed: int, has_io_instrument: bool) -> None:
        self.script, self.dice = Samples(folder), Random(seed)
        self.has_io_instrument = has_io_instrument
        self.now = self.requests = 0
        self.idle = Thread(0, 0, "swapper", is_traced=False)
        self.running = [self.idle] * CPUS
        self.ready: list[Thread] = []
        self.timers: list[Thread] = []
        self.locks = {
            pid: [Lock(0x5000, "table_lock"), Lock(0x7000 + pid, "")] for pid in (100, 200, 300)
        }
        self.has_work = Lock(0x6000, "has_work")
        self.blocks: dict[int, list[int]] = {pid: [] for pid in self.locks}
        self.tids = {pid: itertools.count(pid + 1) for pid in self.locks}
        self.addresses = itertools.count(0x100000, 0x10000)
        self.losing: Domain | None = None
        self.lost = 0

    def one_in(self, count: int) -> bool:
        return self.dice.randrange(count) == 0

    def tick(self) -> int:
        self.now += self.dice.randrange(2, 300_000 if self.one_in(100) else 3000)
        return self.now

    def emit(self, domain: Domain, thread: Thread, event: str, fields: Fields) -> None:
        if domain is self.losing and thread.cpu == 0:
            self.lost += 1
        else:
            who = thread.context(domain is self.script.kernel)
            domain(self.now, event, who, thread.cpu, **fields)
        self.tick()

    def user(self, thread: Thread, event: str, /, **fields: Value) -> None:
        self.emit(self.script.user, thread, event, fields)

    def kernel(self, thread: Thread, event: str, /, **fields: Value) -> None:
        self.emit(self.script.kernel, thread, event, fields)

    def stack(self, thread: Thread, *inner: str) -> int:
        return self.script.stack(self.now - 1, [*thread.frames, *inner])

    def wake(self, waker: Thread, thread: Thread, event: str = "sched_waking") -> None:
        if thread.is_traced:
            self.kernel(waker, event, comm=thread.name, tid=thread.tid, target_cpu=thread.cpu)
        self.ready.append(thread)

    def sleep(self, thread: Thread, call: str, state: int, has_timer: bool = True) -> Steps:
        begin = self.now
        yield state, has_timer
        times = {"begin_ns": begin, "duration_ns": self.now - begin}
        self.user(thread, "off_cpu:block", **times, stack=self.stack(thread, call))

    def call(
        self, thread: Thread, name: str, ret: int, state: int = 0, /, **fields: Value
    ) -> Steps:
        self.kernel(thread, f"syscall_entry_{name}", **fields)
        yield None
        if state:
            yield from self.sleep(thread, name, state)
        self.kernel(thread, f"syscall_exit_{name}", ret=ret)
        yield None

    def transfer(self, thread: Thread, operation: int, fd: int, file: str) -> Steps:
        name, begin = ("read", "write", "fsync")[operation], self.now
        ret = -5 if self.one_in(15) else 0 if operation == SYNC else self.dice.randrange(5000)
        state = IN_DISK_WAIT if operation == SYNC or self.one_in(4) else 0
        yield from self.call(thread, name, ret, state, fd=fd)
        if self.has_io_instrument:
            what: Fields = {"operation": operation, "fd": fd, "file": file, "bytes": max(ret, 0)}
            rest = {"error": max(-ret, 0), "begin_ns": begin, "duration_ns": self.now - begin}
            self.user(thread, "read_write:io", **what, **rest, stack=self.stack(thread, name))

    def use_file(self, thread: Thread) -> Steps:
        file, fd = f"/srv/part {self.dice.randrange(6)}.db", 3 + thread.tid - thread.pid
        is_missing = self.one_in(8)
        yield from self.call(thread, "openat", -2 if is_missing else fd, dfd=-100, filename=file)
        if not is_missing:
            for operation in self.dice.choices((READ, WRITE, SYNC), (4, 3, 1), k=2):
                yield from self.transfer(thread, operation, fd, file)
            yield from self.call(thread, "close", 0, fd=fd)

    def wait(self, thread: Thread, lock: Lock, kind: int) -> Steps:
        begin, stack = self.now, self.stack(thread, "lock" if kind == MUTEX else "wait")
        holder = lock.holder.own(lock.holder.tid) if lock.holder else 0
        what = {"lock": lock.address, "kind": kind, "name_id": lock.address * bool(lock.name)}
        self.user(thread, "locks:block", **what, holder=holder, stack=stack)
        if lock.name and not lock.is_named:
            lock.is_named = True
            self.script.user(
                self.tick(), "locks:name", None, 1, name_id=lock.address, name=lock.name
            )
        self.kernel(thread, "syscall_entry_futex", uaddr=lock.address, op=128, val=2 - kind)
        yield from self.sleep(thread, "futex", ASLEEP, has_timer=kind == CONDITION)
        self.kernel(thread, "syscall_exit_futex", ret=0)
        event = "locks:wait" if kind == MUTEX else "locks:idle"
        times = {"since_ns": begin, "duration_ns": self.now - begin}
        self.user(thread, event, lock=lock.address, **times, stack=stack)

    def locked(self, thread: Thread) -> Steps:
        lock = self.dice.choice(self.locks[thread.pid])
        if lock.holder:
            lock.waiters.append(thread)
            yield from self.wait(thread, lock, MUTEX)
        lock.holder, begin = thread, self.now
        yield from self.use_file(thread)
        lock.holder = lock.waiters.pop(0) if lock.waiters else None
        if lock.holder:
            times = {"since_ns": begin, "duration_ns": self.now - begin}
            stack = self.stack(thread, "unlock")
            self.user(thread, "locks:hold", lock=lock.address, **times, stack=stack)
            self.kernel(thread, "syscall_entry_futex", uaddr=lock.address, op=129, val=1)
            self.wake(thread, lock.holder)
            self.kernel(thread, "syscall_exit_futex", ret=1)

    def allocate(self, thread: Thread) -> Steps:
        blocks, size = self.blocks[thread.pid], self.dice.randrange(1, 9000)
        made = {"size": size, "ptr": next(self.addresses)}
        stack = self.stack(thread, self.dice.choice(("new_row", "new_page", "grow")))
        if self.one_in(12):
            self.user(thread, "heap:mmap", ptr=made["ptr"], size=8192, stack=stack)
            return
        if blocks and self.one_in(4):
            self.user(thread, "lttng_ust_libc:realloc", in_ptr=blocks.pop(), **made, stack=stack)
        else:
            self.user(thread, "lttng_ust_libc:malloc", **made, stack=stack)
        blocks.append(made["ptr"])
        yield None
        if blocks and not self.one_in(4):
            self.user(
                thread, "lttng_ust_libc:free", ptr=blocks.pop(self.dice.randrange(len(blocks)))
            )

    def compute(self, thread: Thread) -> Steps:
        for _ in range(self.dice.randrange(1, 4)):
            function = self.dice.choice(("hash@7", "hash@9", "sort@20", "copy@31"))
            is_java = thread.name == "java" and self.requests > 20 and self.one_in(2)
            event = "java_ticker:sample" if is_java else "clock_profiler:sample"
            self.user(thread, event, stack=self.stack(thread, function), period_ns=10_000)
            yield None

    def query(self, thread: Thread) -> Steps:
        begin = self.now
        yield from self.locked(thread)
        what: Fields = {"command": 3, "verb": "SELECT", "text": f"SELECT {self.requests}"}
        self.user(thread, "mysql:statement", **what, begin_ns=begin, duration_ns=self.now - begin)

    def work(self, thread: Thread, depth: int) -> Steps:
        name = self.dice.choice(("parse", "query", "render"))
        thread.frames.append(name)
        self.user(thread, f"app:{name}_begin", depth=depth)
        for _ in range(2):
            task = self.dice.choice((self.compute, self.allocate, self.query, self.use_file))
            yield from (
                self.work(thread, depth + 1) if depth < 2 and self.one_in(4) else task(thread)
            )
        self.user(thread, f"app:{name}_end")
        thread.frames.pop()

    def serve(self, thread: Thread, requests: int) -> Steps:
        for _ in range(requests):
            self.requests += 1
            number = self.requests
            self.user(thread, "app:request_begin", span_id=number)
            self.user(thread, "app:accept", id=number, path=self.dice.choice(("/", "/a,b", "/é")))
            yield from self.work(thread, 0)
            if self.one_in(30):
                self.user(thread, "app:request_begin", span_id=number)
            self.user(thread, "app:reply", id=number, size=self.dice.randrange(2000))
            if not self.one_in(30):
                self.user(thread, "app:request_end", span_id=number)
            if self.one_in(2):
                yield from self.wait(thread, self.has_work, CONDITION)
            if thread.name == "worker" and self.one_in(5):
                thread.name = "renamed"
        self.kernel(thread, "syscall_entry_exit", error_code=0)
        self.kernel(thread, "sched_process_exit", comm=thread.name, tid=thread.tid)
        yield DEAD, False

    def start_worker(self, parent: Thread, name: str, requests: int) -> Steps:
        child = Thread(next(self.tids[parent.pid]), parent.pid, name)
        child.steps = self.serve(child, requests)
        self.kernel(parent, "syscall_entry_clone", clone_flags=0x3D0F00)
        old: Fields = {
            "parent_comm": parent.name,
            "parent_tid": parent.tid,
            "parent_pid": parent.pid,
        }
        new: Fields = {"child_comm": name, "child_tid": child.tid, "child_pid": child.pid}
        vtids = sorted({child.tid, child.own(child.tid)}, reverse=True)
        namespace = parent.context(True)["pid_ns"]
        self.kernel(
            parent, "sched_process_fork", **old, **new, vtids=vtids, child_ns_inum=namespace
        )
        self.wake(parent, child, "sched_wakeup_new")
        self.kernel(parent, "syscall_exit_clone", ret=child.own(child.tid))
        yield None

    def lead(self, thread: Thread) -> Steps:
        self.user(thread, "heap:start", path="/bin/app")
        self.user(thread, "locks:start", path="/bin/app")
        for name in ("worker", "worker", "java" if thread.pid == 200 else "worker"):
            yield from self.start_worker(thread, name, 10**9)
        for turn in itertools.count():
            if turn < 60 and turn % 3 == 0:
                yield from self.start_worker(thread, "helper", 1)
            for _ in range(8):
                yield from self.call(thread, "nanosleep", 0, ASLEEP)

    def switch(self, cpu: int, state: int) -> None:
        old = self.running[cpu]
        new = self.ready.pop(0) if self.ready else self.idle
        old.cpu = cpu
        if old.is_traced or new.is_traced:
            before: Fields = {"prev_comm": old.name, "prev_tid": old.tid, "prev_state": state}
            self.kernel(old, "sched_switch", **before, next_comm=new.name, next_tid=new.tid)
        if state == PREEMPTED and old is not self.idle:
            self.ready.append(old)
        self.running[cpu], new.cpu = new, cpu

    def step(self) -> None:
        cpu = self.dice.randrange(CPUS)
        thread = self.running[cpu]
        thread.cpu = cpu
        if self.timers and self.one_in(5):
            self.wake(self.idle, self.timers.pop(self.dice.randrange(len(self.timers))))
        elif self.ready and (thread is self.idle or self.one_in(12)):
            self.switch(cpu, PREEMPTED)
        elif sleep := next(thread.steps, None):
            self.timers += [thread] * sleep[1]
            self.switch(cpu, sleep[0])

    def dump(self, thread: Thread) -> None:
        ids = {"tid": thread.tid, "pid": thread.pid, "ppid": 1}
        self.kernel(self.idle, "lttng_statedump_process_state", **ids, name=thread.name, status=5)
        own = {"vtid": thread.own(thread.tid), "vpid": thread.own(thread.pid)}
        level: Fields = {
            "ns_level": int(thread.pid == 300),
            "ns_inum": thread.context(True)["pid_ns"],
        }
        self.kernel(self.idle, "lttng_statedump_process_pid_ns", tid=thread.tid, **own, **level)

    def run(self, steps: int, is_lossy: bool, has_dump: bool) -> None:
        for pid in self.locks:
            self.timers.append(leader := Thread(pid, pid, "server"))
            leader.steps = self.lead(leader)
            if has_dump:
                self.dump(leader)
        for pid in (900, 901):
            naps = itertools.cycle((None, (ASLEEP, True)))
            self.timers.append(Thread(pid, pid, "other", is_traced=False, steps=naps))
        self.tick()
        for domain in (self.script.kernel, self.script.user, self.script.kernel, None):
            for _ in range(steps // 4):
                self.step()
            if is_lossy and domain:
                self.losing, self.lost, begin = domain, 0, self.now
                while self.lost < 25:
                    self.step()
                domain.lose(begin, self.now - 1, self.lost)
                self.losing = None


def write_every_fact(
    folder: Path,
    seed: int = 1,
    steps: int = 4000,
    is_lossy: bool = False,
    has_io_instrument: bool = True,
    has_dump: bool = True,
) -> Path:
    """A step makes a little over one event. Without the instrument, I/O is known from calls."""
    server = Server(folder, seed, has_io_instrument)
    server.run(steps, is_lossy, has_dump)
    server.script.write(packet_events=100)
    stored = folder / ".tracelight" / "instruments"
    stored.mkdir(parents=True)
    for name in INSTRUMENTS[: None if has_io_instrument else -1]:
        shutil.copy(ROOT / "instruments" / f"{name}.xml", stored)
    return folder

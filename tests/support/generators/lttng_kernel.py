"""A kernel trace as LTTng's modules write it, where only sched_switch says whose an event is."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from support.generators.scripted import Script, Value

ASLEEP, PREEMPTED = 1, 0
CPUS = 3

Event = tuple[str, dict[str, Value]]


def _name(tid: int) -> str:
    return "swapper" if tid == 0 else "wget" if tid == 100 else f"worker{tid}"


def _calls(random: Random, tid: int) -> Iterator[Event]:
    """A thread that opens a file and then uses it for ever. Some of its calls fail."""
    yield "syscall_entry_openat", {"dfd": -100, "filename": f"/srv/{tid}", "flags": 2}
    yield "syscall_exit_openat", {"ret": 3}
    while True:
        call = random.choice(["read", "write", "fsync"])
        yield f"syscall_entry_{call}", {"fd": 3}
        yield f"syscall_exit_{call}", {"ret": random.choice([-11, 0, random.randrange(4096)])}


def write_busy_machine(folder: Path, seed: int = 1) -> Path:
    """Sixty threads move among the CPUs, and are switched out between and inside their calls."""
    random, script, time = Random(seed), Script(folder), 0
    threads = {tid: _calls(random, tid) for tid in range(100, 160)}
    running, asleep = [0] * CPUS, set[int]()

    def emit(cpu: int, event: str, /, **fields: Value) -> None:
        nonlocal time
        time += random.randrange(1, 100_000)
        script.kernel(time, event, None, cpu, **fields)

    def switch(cpu: int) -> None:
        old = running[cpu]
        new = random.choice([tid for tid in threads if tid not in running] + [0] * 5 * bool(old))
        if new in asleep:
            asleep.remove(new)
            emit(cpu, "sched_waking", comm=_name(new), tid=new, target_cpu=cpu)
        state = random.choice([ASLEEP, PREEMPTED]) if old else PREEMPTED
        if state == ASLEEP:
            asleep.add(old)
        before: dict[str, Value] = {"prev_comm": _name(old), "prev_tid": old, "prev_state": state}
        emit(cpu, "sched_switch", **before, next_comm=_name(new), next_tid=new)
        running[cpu] = new

    for _ in range(4000):
        cpu, chance = random.randrange(CPUS), random.random()
        if chance < 0.2 or not running[cpu]:
            switch(cpu)
        elif chance < 0.25:
            emit(cpu, "irq_handler_entry", irq=9, name="eth0")
            emit(cpu, "irq_handler_exit", irq=9, ret=1)
        else:
            event, fields = next(threads[running[cpu]])
            emit(cpu, event, **fields)
    return script.write() / "kernel"

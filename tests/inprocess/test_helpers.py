"""The preloaded helpers leave a program as it is, and name each that they did not reach."""

import functools
import json
import os
import shutil
import sys

import pytest

from support.paths import TRACELIGHT
from support.process import run, tracelight
from support.profiles import Profile
from support.programs import compile_program, source_file

NO_PRELOAD = "it was started without LD_PRELOAD"
STATIC = "it is linked statically"
MUSL = "it is built for musl, and the helper for glibc"
slow = functools.partial(pytest.param, marks=pytest.mark.full)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("helpers")
    # Lazy binding would itself take kilobytes of stack.
    return functools.cache(
        lambda name: compile_program(folder / name, f"{name}.c", "-Wl,-z,now", link=False)
    )


@pytest.fixture
def under(built, out):
    """Run a command with helpers, and give its output."""

    def record(helpers, *command, recorder=(TRACELIGHT,), path=out, **options):
        instruments = helpers.replace("timer", "clock-profiler")
        words = ("record", "-o", path, "-i", instruments, "--", *command)
        return run(built("deny_perf"), *recorder, *words, **options).stdout

    return record


def from_text(output, text, *words, compiler="gcc"):
    output.with_suffix(".c").write_text(text)
    return compile_program(output, output.with_suffix(".c"), *words, compiler=compiler, link=False)


def misses(trace):
    lines = map(json.loads, (trace / ".tracelight/coverage").read_text().splitlines())
    return [line for line in lines if line.get("missed_by") and line.get("pid")]


def reasons(trace):
    return sorted((os.path.basename(miss["program"]), miss["reason"]) for miss in misses(trace))


def report(kind, trace):
    return json.loads(tracelight("report", kind, "--json", trace).stdout)


@pytest.mark.parametrize(
    "mode", ["mutexes", "refusals", "old-condition", "cancel", "c11", "semaphores"]
)
def test_locks_answer_as_the_c_library_does(built, under, out, mode):
    app = built("odd_locks")
    assert under("locks,heap,timer", app, mode) == run(app, mode).stdout
    found = report("locks", out)
    if mode == "refusals":
        assert found["locks"] == []
    elif mode == "c11":
        (lock,) = found["locks"]
        assert (lock["name"], lock["count"]) == ("c11_mutex", 1)
        assert lock["waiters"][0]["thread"] == "renamed"
        assert found["conditions"][0]["count"] == 1
    elif mode != "mutexes":
        (idle,) = (row for row in found["conditions"] if row["name"] != "is_about_to_wait")
        assert idle["count"] >= 1 and idle["unfinished"] == 0


def test_stacks_that_lead_nowhere_are_cut(built, under, out):
    under("heap,locks", built("odd_stacks"), "wild")
    rows = [row for row in report("heap", out)["stacks"] if row["name"] == "allocate"]
    stacks = [[frame["function"] for frame in row["stack"]] for row in rows]
    assert sum(row["leaked_bytes"] for row in rows) == 18 * 1000
    assert len(stacks) == 9 and all(stack[-1] == "[truncated]" for stack in stacks)
    for through in ("realigned", "on_signal"):
        assert sum(through in stack and len(stack) > 3 for stack in stacks) == 3


@pytest.mark.parametrize("helper, allowed", [("timer", 0), ("heap", 1536), ("locks", 1536)])
def test_little_of_the_programs_stack_is_used(built, under, helper, allowed):
    app = built("odd_stacks")
    alone, traced = (
        map(int, text.split()) for text in (run(app, "use").stdout, under(helper, app, "use"))
    )
    assert max(ours - theirs for theirs, ours in zip(alone, traced, strict=True)) <= allowed


@pytest.mark.parametrize(
    "mode",
    [
        "handle_all",
        "block_all",
        "own_signal_stack",
        "deep_handler",
        "jump",
        "jump_from_large_stack",
        "sandbox",
        "without_tsc",
        "fail_to_exec",
    ],
)
def test_the_timer_samples_without_showing(built, under, out, mode):
    under("timer", built("timer_neighbour"), mode)
    found = Profile(out)
    assert found.functions["compute"]["self_ns"] > 10e6 and misses(out) == []
    assert mode == "own_signal_stack" or found.reached_through("main", "compute") == 100


GENERATED_AND_DELETED = """
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
__attribute__((noinline)) void count_down(void (*code)(long)) {
    while (clock() < 150000) code(1000000);
}
int main(int argc, char **argv) {
    unlink(argv[argc - 1]);
    char *code = mmap(0, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    count_down(memcpy(code, "\\x55\\x48\\x89\\xe5\\x48\\xff\\xcf\\x75\\xfb\\x5d\\xc3", 11));
    return usleep(200000);
}"""


def test_the_timer_names_generated_code_and_a_deleted_program(under, tmp_path, out):
    under("timer", from_text(tmp_path / "app", GENERATED_AND_DELETED))
    assert Profile(out).reached_through("main", "count_down", "[generated code]") > 90


def test_the_timer_follows_threads_and_their_names(built, under, out):
    under("timer", built("timer_neighbour"), "threads")
    lines = tracelight("print", "--format", "json", "--event", "clock_profiler:*", out).stdout
    assert {"c11", "named"} <= {
        json.loads(line)["context"]["procname"] for line in lines.splitlines()
    }
    assert Profile(out).reached_through("start_thread", "compute") == 100


@pytest.mark.parametrize(
    "mode, reason",
    [
        ("tiny_signal_stack", "signal stack is too small"),
        ("jump_from_small_stack", "signal stack is too small"),
        ("sandbox_without_sigreturn", "seccomp filter forbids"),
        ("sandbox_without_timers", "seccomp filter forbids"),
        ("reset_every_signal", "took over the timer's signal"),
        slow("block_behind_libc", "of its CPU time has no samples"),
    ],
)
def test_the_timer_gives_way_and_says_so(built, under, out, mode, reason):
    under("timer", built("timer_neighbour"), mode)
    assert reasons(out)
    assert all(name == "timer_neighbour" and reason in said for name, said in reasons(out))


@pytest.mark.parametrize(
    "call", ["timer_create", "madvise", slow("sigaltstack"), slow("rt_sigreturn")]
)
def test_the_timer_gives_way_to_an_inherited_sandbox(built, under, tmp_path, out, call):
    kills = (f"-DDENIED=SYS_{call}", "-DANSWER=SECCOMP_RET_KILL_PROCESS")
    sandbox = compile_program(tmp_path / "sandbox", *kills, "deny_perf.c", link=False)
    script = f"{sandbox} env true && {built('timer_neighbour')} fail_to_exec"
    under("timer", "sh", "-c", script)
    assert {name for name, _ in reasons(out)} - {"sandbox"} == {"env", "true"}
    assert all("seccomp filter forbids" in reason for _, reason in reasons(out))
    assert Profile(out).functions["compute"]["self_ns"] > 10e6


LOCKS_ITS_MEMORY = """
#include <sys/mman.h>
#include <time.h>
int main(void) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE) < 0) return 1;
    while (clock() < 30000) continue;
}"""


@pytest.mark.parametrize(
    "helper, build",
    [("timer", "-pie"), ("heap", "-pie"), ("heap", "-no-pie"), ("locks", "-fno-plt")],
)
def test_a_program_can_still_lock_its_memory(under, public, unprivileged, helper, build):
    app, trace = from_text(public / "app", LOCKS_ITS_MEMORY, build), public / "trace"
    under(helper, "prlimit", "--memlock=8388608", app, recorder=unprivileged, path=trace)
    assert misses(trace) == [] and (helper != "timer" or Profile(trace).percent("main") > 50)


SANITIZED = """
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
const char *__asan_default_options(void) { return "verify_asan_link_order=1"; }
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int is_done;
static void *work(void *unused) {
    for (clock_t start = clock(); clock() - start < 20000;) free(calloc(1, 9));
    pthread_mutex_lock(&mutex); is_done = 1; pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex); return unused;
}
int main(void) {
    pthread_t thread; pthread_mutex_lock(&mutex); pthread_create(&thread, NULL, work, NULL);
    while (!is_done) pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex); return pthread_join(thread, NULL);
}"""


@pytest.mark.parametrize(
    "compiler, sanitizer", [("gcc", "address"), slow("clang", "address"), slow("gcc", "thread")]
)
def test_beside_a_sanitizer_whatever_its_options(under, tmp_path, out, compiler, sanitizer):
    app = from_text(tmp_path / "app", SANITIZED, f"-fsanitize={sanitizer}", compiler=compiler)
    under("timer,heap,locks", "setarch", "-R", "env", "ASAN_OPTIONS=verify_asan_link_order=1", app)
    assert {miss["missed_by"] for miss in misses(out)} == {"heap"}
    assert report("locks", out)["conditions"][0]["name"] == "changed"


@pytest.mark.full
def test_valgrind_finds_no_fault_with_the_helpers(built, under, out):
    valgrind = ("valgrind", "--error-exitcode=1", "--log-fd=1", "-q")
    assert under("timer,heap,locks", *valgrind, built("timer_neighbour"), "threads") == ""
    named = {miss["missed_by"] for miss in misses(out) if "Valgrind" in miss["reason"]}
    assert named == {"clock-profiler", "heap", "locks"}


def test_a_sanitizer_still_finds_a_double_free(tmp_path, out):
    text = "#include <stdlib.h>\nint main(void) { void *volatile p = malloc(1); free(p); free(p); }"
    app = from_text(tmp_path / "app", text, "-fsanitize=address", "-w")
    assert "double-free" in tracelight("record", "-o", out, "-i", "heap", app, status=1).stderr


def test_code_that_binds_to_the_c_library_first(built, under, tmp_path, out):
    words = ("deep_bound.c", "-DPLUGIN", "-shared", "-fPIC")
    under("heap", built("deep_bound"), compile_program(tmp_path / "plugin.so", *words, link=False))
    rows = report("heap", out)["stacks"]
    large = {row["name"]: row["leaked_bytes"] for row in rows if row["leaked_bytes"] > 50000}
    assert large == {"plugin_leak": 300000, "load": 70000}


@pytest.mark.parametrize("environment", ["clear", "keep"])
def test_every_way_to_start_a_short_program(built, under, out, environment):
    pids = under("heap,locks,timer", built("start_program"), environment, "/bin/true", "x").split()
    sources = ("heap", "locks", "clock-profiler") if environment == "clear" else ()
    assert len(pids) == 13
    assert {(miss["missed_by"], miss["pid"], miss["reason"]) for miss in misses(out)} == {
        (source, int(pid), NO_PRELOAD) for source in sources for pid in pids
    }


EXIT_32 = 'void _start(void) { __asm__("mov $1, %eax; xor %ebx, %ebx; int $0x80"); }'


@pytest.mark.parametrize("helper", ["heap", "timer"])
def test_each_kind_of_program_that_is_missed(under, public, unprivileged, helper):
    from_text(public / "static", "int main(void) {}", "-static")
    from_text(public / "narrow", EXIT_32, "-m32", "-nostdlib", "-static")
    (public / "script").write_text(f"#!{public}/static\n")
    (public / "script").chmod(0o755)
    for name in ("bare", "lost"):
        shutil.copy("/bin/true", public / name)
    script = """./static; ./script; ./narrow; env -i ./bare; env -i LD_PRELOAD="$LD_PRELOAD" ./lost
        /bin/true; ./absent; true"""
    under(helper, "sh", "-c", script, recorder=unprivileged, path=public / "trace", cwd=public)
    found = dict(reasons(public / "trace"))
    # Not every kernel runs 32-bit programs.
    assert found.pop("narrow", "another architecture").endswith("another architecture")
    assert found == {
        "static": STATIC,
        "script": STATIC,
        "bare": NO_PRELOAD,
        "lost": "it was started without the TRACELIGHT_ variables",
    }


GREETS = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }'


@pytest.mark.parametrize("helper", ["heap,locks", "timer"])
def test_a_musl_program_runs_whoever_starts_it(built, tmp_path, out, helper):
    app = from_text(tmp_path / "musl", GREETS, compiler="musl-gcc")
    (tmp_path / "script").write_text(f"#!{app}\n")
    (tmp_path / "script").chmod(0o755)
    text = "#include <unistd.h>\nint main(int n, char **v) { return n + execv(v[1], v + 1); }"
    from_text(tmp_path / "static", text, "-static")
    text = '#include <stdlib.h>\nint main(void) { return system("./musl"); }'
    from_text(tmp_path / "system", text)
    script = "./musl && ./script && ./static ./musl && ./system"
    words = (built("deny_perf"), TRACELIGHT, "record", "-i", helper.replace("timer", "default"))
    done = run(*words, "-o", out, "sh", "-c", script, cwd=tmp_path)
    assert done.stdout == "hello\n" * 4
    assert all(line.startswith("tracelight: ") for line in done.stderr.splitlines())
    assert {("musl", MUSL), ("script", MUSL)} <= set(reasons(out))
    assert run(*words, "-o", tmp_path / "direct", app).stdout == "hello\n"
    assert set(reasons(tmp_path / "direct")) == {("musl", MUSL)}


def test_a_dynamic_32_bit_program_hears_no_complaint(under, tmp_path, out):
    app = from_text(tmp_path / "narrow", EXIT_32, "-m32", "-nostdlib", "-pie")
    if run("sh", "-c", f"{app}; echo $?").stdout != "0\n":
        pytest.skip("needs a kernel that runs 32-bit programs")
    assert under("heap,locks,timer", "sh", "-c", f"{app} 2>&1") == ""
    assert set(reasons(out)) == {("narrow", "it is built for another architecture")}


def test_a_brief_program_in_a_container_with_its_own_shared_memory(root, under, tmp_path, out):
    for name in ("first", "last"):
        shutil.copy("/bin/true", tmp_path / name)
    contained = "unshare -pfm --mount-proc sh -c 'mount -t tmpfs own /dev/shm; {}; :'"
    script = "; ".join(contained.format(name) for name in ("./first", "./last"))
    under("heap", "sh", "-c", script, cwd=tmp_path)
    hidden = "it was started where the recorder's files in /dev/shm are hidden"
    assert reasons(out) == [("first", hidden), ("last", hidden)]
    tracelight("check", "--max", "heap.leaked=1M", out, status=5)


def test_a_setuid_program(root, public, unprivileged):
    if os.statvfs(public).f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that allows setuid")
    shutil.copy("/bin/true", public / "setuid")
    (public / "setuid").chmod(0o4755)
    run(*unprivileged, "record", "-o", public / "trace", "-i", "locks", public / "setuid")
    ((name, reason),) = reasons(public / "trace")
    assert name == "setuid" and "it is setuid" in reason


@pytest.mark.full
def test_the_children_of_a_program_that_was_missed(under, out):
    until_named = f"""
import time
while "python" not in open("{out}/.tracelight/coverage").read():
    time.sleep(0.01)"""
    under("heap", "env", "-i", "/bin/sh", "-c", '"$0" -Sc "$1"; true', sys.executable, until_named)
    python = os.path.basename(os.path.realpath(sys.executable))
    assert reasons(out) == [(python, NO_PRELOAD), ("sh", NO_PRELOAD)]


@pytest.mark.full
def test_a_jvm_without_the_agent(under, out):
    java = f"java {source_file('Primes.java')}"
    under("java-ticker", "sh", "-c", f"java -version; env -u JAVA_TOOL_OPTIONS {java}")
    ((name, reason),) = reasons(out)
    assert name == "java" and "did not load the agent" in reason


def test_a_child_from_before_the_command_is_not_named(out):
    script = f"sleep 0.3 & exec {TRACELIGHT} record -o {out} -i heap sleep 0.1"
    assert "recorded" in run("bash", "-c", script).stderr and misses(out) == []


def test_other_pid_namespaces(root, under, tmp_path, out):
    static = from_text(tmp_path / "static", "int main(void) {}", "-static")
    contained = "unshare --pid --fork --mount-proc"
    under(
        "heap,timer", "sh", "-c", f"{contained} {static} & {contained} sh -c 'sleep 0.1; ls'; wait"
    )
    assert reasons(out) == [("static", STATIC)] * 2


GO_NOTE = r"""__asm__(".pushsection .note.go.buildid, \"a\", @note; .balign 4; .long 4, 0, 4;"
    ".asciz \"Go\"; .byte 0; .popsection");"""
FUTEX = "#include <linux/futex.h>\n#include <sys/syscall.h>\n#include <unistd.h>"


@pytest.mark.parametrize(
    "body, before, reason",
    [
        ("", GO_NOTE, "Go code"),
        ("", "void je_mallocx(void) {}", "jemalloc linked in"),
        ("syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 1, 0);", FUTEX, "futexes of its own"),
        ('return !dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW);', "#include <dlfcn.h>", "dlmopen"),
        ('clearenv(); return system("true");', "#include <stdlib.h>", "ran a shell command"),
    ],
)
def test_a_program_that_is_seen_in_part(under, tmp_path, out, body, before, reason):
    helper = "locks" if before == FUTEX else "heap"
    under(helper, from_text(tmp_path / "app", f"{before}\nint main(void) {{ {body} }}"))
    assert reason in dict(reasons(out))["app"]
    assert reason in tracelight("report", helper, out).stderr


@pytest.mark.parametrize(
    "body, reason",
    [
        ("\n#pragma omp critical\ngetpid();", "OpenMP's critical sections"),
        ("omp_lock_t lock; omp_init_lock(&lock); omp_set_lock(&lock);", "OpenMP's critical"),
        ("pthread_spinlock_t s; pthread_spin_init(&s, 0); pthread_spin_lock(&s);", "spin locks"),
        ("sem_t s; sem_init(&s, 1, 0); sem_timedwait(&s, &(struct timespec){0});", "semaphore"),
        ("\n#pragma omp parallel num_threads(2)\ngetpid();", None),
    ],
)
def test_locks_that_are_not_seen_are_named(under, tmp_path, out, body, reason):
    headers = "".join(
        f"#include <{name}.h>\n" for name in ("omp", "pthread", "semaphore", "unistd")
    )
    under("locks", from_text(tmp_path / "app", f"{headers}int main(void) {{ {body} }}", "-fopenmp"))
    assert [reason in said for _, said in reasons(out)] == ([True] if reason else [])


def test_a_jvm_is_named_for_its_own_locks(under, out):
    under("locks", "java", "-version")
    assert reasons(out) == [("java", "it is a JVM, whose waits for Java's locks count as idle")]


FILLS_ITS_LIMIT = """
#include <stdio.h>
#include <stdlib.h>
void *volatile block;
int main(void) {
    int count = 0;
    while ((block = malloc(10000))) count++;
    return printf("%d", count * 10000) < 0;
}"""


@pytest.mark.parametrize("helper", ["heap", "locks", "timer"])
def test_little_of_a_tight_address_space_is_taken(under, tmp_path, out, helper):
    command = ("prlimit", "--as=15000000", from_text(tmp_path / "app", FILLS_ITS_LIMIT))
    traced = int(under(helper, *command))
    assert int(run(*command).stdout) - traced < 1300 << 10
    assert helper != "heap" or report("heap", out)["leaked_bytes"] >= traced

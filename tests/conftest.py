import contextlib
import functools
import os
from pathlib import Path

import pytest

from support.cluster import SERVER as CLICKHOUSE
from support.generators.lttng_kernel import write_busy_machine
from support.guest import booted
from support.leftovers import no_process_left
from support.paths import DUCKDB, SANITIZED_TRACELIGHT, SHARED
from support.process import run
from support.programs import compile_program
from support.recording import NO_RSEQ, NO_TSC
from support.sessions import PUPPET_SOURCES, Home
from support.sshd import Sshd
from support.users import AS_NOBODY, public_folder
from support.web import Server


@pytest.fixture(scope="session", autouse=True)
def leaves_no_process(request):
    # pytest 7 ends fixtures in the reverse order of their last use, which would put this one
    # before a server that the last test did not use. The session's first finalizer runs last.
    check = contextlib.ExitStack()
    check.enter_context(no_process_left())
    request.session.addfinalizer(check.close)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("count") builds tests/programs/count.c with the test provider, once."""
    folder = tmp_path_factory.mktemp("programs")
    return functools.cache(lambda name: compile_program(folder / name, f"{name}.c", "provider.c"))


@pytest.fixture(scope="session")
def known_load(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("load") / "known_load", "known_load.c", "-O0")


@pytest.fixture(scope="session")
def generated_kernel_trace(tmp_path_factory):
    return write_busy_machine(tmp_path_factory.mktemp("lttng-kernel"))


@pytest.fixture
def lttng_trace(request):
    """Parametrized indirectly, by "generated" or by the name of a real trace in the corpus."""
    if request.param == "generated":
        return request.getfixturevalue("generated_kernel_trace")
    path = SHARED / "ctf-corpus" / "traces" / request.param
    if not path.is_dir():
        pytest.skip(f"{path} is missing")
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "trace"


@pytest.fixture(params=[{}, NO_RSEQ, NO_TSC], ids=["rseq", "locked", "no-tsc"])
def platform(request):
    """The environment that selects each way of writing."""
    return request.param


def stolen_ns():
    ticks = int(Path("/proc/stat").read_text().split()[8])
    return ticks * 10**9 // os.sysconf("SC_CLK_TCK")


@pytest.fixture
def cpu_time():
    """cpu_time(ns) equals a measurement within 4% of what a thread's own CPU clock showed.

    That clock leaves out the time that a hypervisor takes away, and a tracer's clock does not. So
    the measurement may also be higher by whatever was taken during the test.
    """
    before = stolen_ns()

    def approximately(ns):
        stolen = stolen_ns() - before
        return pytest.approx(ns + stolen / 2, abs=0.04 * ns + stolen / 2)

    return approximately


@pytest.fixture
def root():
    if os.geteuid() != 0:
        pytest.skip("needs root")
    if run("unshare", "--mount", "true", status=None).returncode:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs CAP_SYS_ADMIN")


@pytest.fixture(scope="session")
def clickhouse():
    if not CLICKHOUSE.exists():
        pytest.skip("needs ClickHouse, which ./dev test --full unpacks where the system has it")


@pytest.fixture(scope="session")
def duckdb():
    if not DUCKDB.exists():
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent("needs DuckDB, which ./dev test installs where there is micromamba")


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """Words that run a command in the QEMU guest. Tests that use it are marked `full`."""
    with booted(tmp_path_factory.getbasetemp()) as machine:
        yield machine


@pytest.fixture(params=["host", pytest.param("guest", marks=pytest.mark.full)])
def machine(request):
    """Words that run a command as root, on each of the two kernels."""
    return request.getfixturevalue("guest" if request.param == "guest" else "root") or ()


@pytest.fixture
def public():
    with public_folder() as folder:
        yield folder


@pytest.fixture
def unprivileged(public):
    """Words that run the copy in `public` with no privileges."""
    home = ("env", f"TRACELIGHT_HOME={public}/home")
    return (*AS_NOBODY, *home, public / "prefix/bin/tracelight")


@pytest.fixture
def session(tmp_path):
    """`tracelight session` in a home of its own, from the build with sanitizers."""
    with Home(tmp_path / "home", SANITIZED_TRACELIGHT) as home:
        yield home


@pytest.fixture(scope="session")
def puppet_program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("programs") / "puppet", *PUPPET_SOURCES)


@pytest.fixture
def puppet(session, puppet_program):
    """A program that is already running when the test begins."""
    return session.puppet(puppet_program)


@pytest.fixture
def server(tmp_path):
    """`tracelight ui` with tmp_path/home as its home, from the build with sanitizers."""
    with Server(tmp_path / "home", SANITIZED_TRACELIGHT, "ui", "--no-open") as running:
        yield running


@pytest.fixture
def host(tmp_path):
    """Another machine, behind a real sshd. Call it to run tracelight as its client."""
    with Sshd(tmp_path / "sshd") as server:
        yield server

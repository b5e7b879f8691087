"""The library, cross-built for aarch64: the tracer's own cases, with their programs under QEMU."""

import functools
import shlex

import pytest
from test_tracer_cases import (  # noqa: F401
    test_cause_before_effect_between_threads,
    test_close_all,
    test_daemons,
    test_killed_mid_event,
    test_last_words,
    test_loss_is_placed_between_its_neighbours,
    test_overflow_with_blocking_loses_none_that_fit,
    test_signals,
)

from support.paths import ROOT
from support.process import run
from support.programs import SOURCES, STRICT, source_file
from support.recording import NO_TSC, record

pytestmark = pytest.mark.full


@pytest.fixture(autouse=True)
def platform(monkeypatch):
    """The recorder runs on this CPU, so it must not offer a clock that the other lacks."""
    for name, value in NO_TSC.items():
        monkeypatch.setenv(name, value)
    return NO_TSC


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    toolchain = ("--toolchain", ROOT / "cmake/aarch64.cmake", "-DTRACELIGHT_LIBRARY_ONLY=ON")
    run("cmake", "-S", ROOT, "-B", folder / "build", "-GNinja", *toolchain)
    run("cmake", "--build", folder / "build")
    run("cmake", "--install", folder / "build", "--prefix", folder)
    search = {"PKG_CONFIG_PATH": str(folder / "lib/pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "tracelight", env=search).stdout)

    @functools.cache
    def build(name):
        script, binary = folder / name, folder / f"{name}.aarch64"
        # QEMU ignores MADV_WIPEONFORK, which alone tells the library of a raw clone.
        sources = (
            "-DRAW_CLONES=0",
            f"-I{SOURCES}",
            source_file(f"{name}.c"),
            source_file("provider.c"),
        )
        run("aarch64-linux-gnu-gcc", *STRICT, *sources, *flags, "-o", binary)
        script.write_text(
            '#!/bin/sh\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu "$0.aarch64" "$@"\n'
        )
        script.chmod(0o755)
        return script

    return build


def test_filters_run_in_the_program(program, out):
    trace = record(
        out, "-e", "*", "--filter", "source != 1 && n >= 1990", program("count"), 3, 2000
    )
    assert trace.numbers() == {source: list(range(1990, 2000)) for source in (0, 2)}

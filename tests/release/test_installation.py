"""What an installed copy promises: its interface, and to work wherever it lies."""

import re
import shlex
import shutil

import pytest

from support.paths import PREFIX, ROOT
from support.process import run
from support.programs import SOURCES, source_file
from support.recording import record

RELEASED_SYMBOLS = {
    f"tracelight_abi_{name}": "TRACELIGHT_0"
    for name in (
        "add_link",
        "bind",
        "builtins",
        "emit",
        "emit_builtin",
        "emit_filtered",
        "identity_changed",
        "libraries_changed",
        "printf",
        "provide",
        "register",
        "vprintf",
        "withdraw",
    )
}


def defined_names(*words):
    return re.findall(r" [BDRTVW] (\S+)", run("nm", "--defined-only", *words).stdout)


def test_library_exports_exactly_the_released_symbols():
    wrappers = {"prctl", "pthread_setname_np", "setns", "unshare", "vfork"}
    id_wrappers = {f"set{which}{kind}id" for which in ("", "e", "re", "res") for kind in "ug"}
    exported = set(defined_names("-D", PREFIX / "lib/libtracelight.so"))
    assert wrappers | id_wrappers <= exported
    versioned = exported - wrappers - id_wrappers
    assert dict(name.split("@@") for name in versioned) == RELEASED_SYMBOLS
    assert set(defined_names("-g", PREFIX / "lib/libtracelight.a")) == {
        *RELEASED_SYMBOLS,
        *wrappers,
    }


def test_library_has_its_soname_and_needs_only_libc():
    headers = run("objdump", "-p", PREFIX / "lib/libtracelight.so").stdout
    assert re.findall(r"SONAME +(\S+)", headers) == ["libtracelight.so.0"]
    assert set(re.findall(r"NEEDED +(\S+)", headers)) <= {"libc.so.6", "ld-linux-x86-64.so.2"}


@pytest.mark.parametrize(
    "compiler", ["gcc", "clang", pytest.param("aarch64-linux-gnu-gcc", marks=pytest.mark.full)]
)
def test_shared_memory_lies_as_released(compiler):
    folders = (f"-I{ROOT}/src", f"-I{PREFIX}/include")
    run(compiler, "-fsyntax-only", *folders, source_file("released_layout.c"))


def test_no_installed_file_names_the_checkout():
    for path in PREFIX.rglob("*"):
        if path.is_symlink():
            assert not path.readlink().is_absolute() and path.exists(), path
            assert path.resolve().is_relative_to(PREFIX), path
        elif path.is_file():
            assert f"{ROOT}/".encode() not in path.read_bytes(), path


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    return shutil.copytree(PREFIX, tmp_path_factory.mktemp("moved") / "my tools", symlinks=True)


def test_moved_copy_loads_only_its_own_files(moved, out):
    words = ("-i", "heap", "-i", "locks", "cat", "/proc/self/maps")
    trace = record(out, *words, program=moved / "bin/tracelight")
    assert trace.counts["lttng_ust_libc:malloc"] > 0
    for name in ("tracelight/preload/heap.so", "tracelight/preload/locks.so", "libtracelight.so.0"):
        assert f"{moved}/lib/{name}" in trace.stdout
    assert str(PREFIX) not in trace.stdout


def check_counter(app, prefix, out):
    trace = record(out, "-e", "*", app, 1, 3, program=prefix / "bin/tracelight")
    assert trace.numbers() == {0: [0, 1, 2]}


@pytest.mark.parametrize(
    ("name", "folder"), [("tracelight", "lib"), ("lttng-ust", "lib/tracelight/compat")]
)
def test_pkg_config_finds_a_moved_copy(name, folder, moved, tmp_path, out):
    search = {"PKG_CONFIG_PATH": str(moved / folder / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", name, env=search).stdout)
    run(
        "gcc",
        "-D_GNU_SOURCE",
        "-I.",
        "count.c",
        "provider.c",
        *flags,
        "-o",
        tmp_path / "app",
        cwd=SOURCES,
    )
    assert f"=> {moved}/" in run("ldd", tmp_path / "app").stdout
    check_counter(tmp_path / "app", moved, out)


def test_find_package_finds_a_moved_copy(moved, tmp_path):
    project = SOURCES / "release/cmake"
    run("cmake", "-S", project, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={moved}")
    run("cmake", "--build", tmp_path)
    assert f"=> {moved}/" in run("ldd", tmp_path / "shared").stdout
    assert "libtracelight" not in run("ldd", tmp_path / "static").stdout
    for name in ("shared", "static"):
        check_counter(tmp_path / name, moved, tmp_path / f"{name}.trace")


@pytest.mark.full
def test_debian_packages_share_out_the_files_and_name_their_needs(tmp_path):
    settings = ("-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none")
    run("cpack", "--config", ROOT / "build/release/CPackConfig.cmake", *settings, "-B", tmp_path)
    files, needs = {}, {}
    for package in tmp_path.glob("*.deb"):
        name = run("dpkg-deb", "--field", package, "Package").stdout.strip()
        needs[name] = run("dpkg-deb", "--field", package, "Depends").stdout
        files[name] = re.findall(
            r" \./usr/(\S*[^/\s])(?: |$)", run("dpkg-deb", "-c", package).stdout, re.M
        )
    assert {"bin/tracelight", "share/man/man1/tracelight.1.gz"} <= set(files["tracelight"])
    assert "lib/libtracelight.so.0" in files["libtracelight0"]
    assert {"lib/libtracelight.so", "include/tracelight/trace.h"} <= set(files["libtracelight-dev"])
    everything = [path for paths in files.values() for path in paths]
    assert len(everything) == len(set(everything))

    assert re.fullmatch(r"libc6 \(>= [\d.]+\)\n", needs["libtracelight0"])
    for library in ("libbpf", "libarchive", "libcurl", "libedit", "libmicrohttpd", "libzip"):
        assert re.search(rf"\b{library}\d\w* \(>=", needs["tracelight"])
    assert all("libtracelight0 (= " in needs[name] for name in ("tracelight", "libtracelight-dev"))

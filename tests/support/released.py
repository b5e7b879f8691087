"""The first release, built from its commit once and kept under build/."""

import fcntl
import shutil
from pathlib import Path

from support.paths import ROOT
from support.process import run

COMMIT = "76bf8cf"
FOLDER = ROOT / "build" / f"released-{COMMIT}"

# Nothing that it stores comes from its page or its manual pages, and the page would need npm.
NO_PAGE = """file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/page_files.c "#include \\"web/page_files.h\\"
const struct page_file page_files[1];
const size_t page_file_count;
")
internal_library(page_files SOURCES ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
"""


def _build(prefix: Path) -> None:
    source = FOLDER / "source"
    shutil.rmtree(source, ignore_errors=True)
    source.mkdir()
    run("git", "-C", ROOT, "archive", "--output", FOLDER / "source.tar", COMMIT)
    run("tar", "xf", FOLDER / "source.tar", "-C", source)
    (source / "ui/CMakeLists.txt").write_text(NO_PAGE)
    (source / "packaging/CMakeLists.txt").write_text("install(DIRECTORY ../examples TYPE DOC)\n")
    build = source / "build/release"
    # It treats warnings as errors, and libraries that came after it give some.
    options = ("-DTRACELIGHT_TESTS=OFF", "-DCMAKE_C_FLAGS=-w")
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options)
    run("cmake", "--build", build, timeout=1800)
    run("cmake", "--install", build, "--prefix", prefix)
    shutil.copytree(source / "docs", prefix / "manual/docs", dirs_exist_ok=True)
    shutil.copy(source / "README.md", prefix / "manual")
    shutil.copytree(source / "tests/programs", prefix / "programs", dirs_exist_ok=True)
    shutil.rmtree(source)
    (FOLDER / "source.tar").unlink()


def released_prefix() -> Path:
    """Its installation, with its manual in `manual` and its tests' C sources in `programs`."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    prefix, stamp = FOLDER / "prefix", FOLDER / "built"
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            _build(prefix)
            stamp.touch()
    return prefix


def assert_has_all_of(new: object, stored: object, where: str = "$") -> None:
    """JSON keys are only ever added."""
    if isinstance(stored, dict) and isinstance(new, dict):
        for key, value in stored.items():
            assert key in new, f"{where}.{key}"
            assert_has_all_of(new[key], value, f"{where}.{key}")
    elif isinstance(stored, list) and isinstance(new, list):
        assert len(new) == len(stored), where
        for index, pair in enumerate(zip(new, stored, strict=True)):
            assert_has_all_of(pair[0], pair[1], f"{where}[{index}]")
    else:
        assert new == stored, where

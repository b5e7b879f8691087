"""Building the programs of tests/programs against the installed copy, as a user would.

A program lies in the folder that matches its tests'. Providers, their headers, and the programs
that tests of many kinds use lie at the top. Tests name a file without its folder.
"""

import functools
import shlex
from pathlib import Path

from support.paths import PREFIX, ROOT
from support.process import Word, run

SOURCES = ROOT / "tests" / "programs"
STRICT = ("-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread")

_FILES = [path for path in SOURCES.rglob("*") if path.is_file()]
_BY_NAME = {path.name: path for path in _FILES}
assert len(_BY_NAME) == len(_FILES), "two files under tests/programs have the same name"


def source_file(name: str) -> Path:
    """The file of that name, in whichever folder of tests/programs it is."""
    return _BY_NAME[name]


@functools.cache
def pkg_config(*options: str) -> list[str]:
    search = {"PKG_CONFIG_PATH": str(PREFIX / "lib" / "pkgconfig")}
    return shlex.split(run("pkg-config", *options, "tracelight", env=search).stdout)


def compile_program(output: Path, *words: Word, compiler: str = "gcc", link: bool = True) -> Path:
    """Words that name a file in tests/programs stand for it; the rest go to the compiler as is."""
    arguments: list[Word] = [_BY_NAME.get(str(word), word) for word in words]
    flags = pkg_config("--cflags", "--libs") if link else pkg_config("--cflags")
    run(compiler, *STRICT, f"-I{SOURCES}", "-o", output, *arguments, *flags)
    return output

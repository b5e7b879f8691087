"""Building the programs of tests/programs against the installed copy, as a user would."""

import functools
import shlex
from pathlib import Path

from support.paths import PREFIX, ROOT
from support.process import Word, run

SOURCES = ROOT / "tests" / "programs"
STRICT = ("-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread")


@functools.cache
def pkg_config(*options: str) -> list[str]:
    search = {"PKG_CONFIG_PATH": str(PREFIX / "lib" / "pkgconfig")}
    return shlex.split(run("pkg-config", *options, "tracelight", env=search).stdout)


def compile_program(output: Path, *words: Word, compiler: str = "gcc", link: bool = True) -> Path:
    """Words that name a file in tests/programs stand for it; the rest go to the compiler as is."""
    arguments = [SOURCES / str(word) if (SOURCES / str(word)).is_file() else word for word in words]
    flags = pkg_config("--cflags", "--libs") if link else pkg_config("--cflags")
    run(compiler, *STRICT, f"-I{SOURCES}", "-o", output, *arguments, *flags)
    return output

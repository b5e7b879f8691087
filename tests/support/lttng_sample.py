"""Traces of reader_sample.c, recorded by real LTTng."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from support.lttng import RealLttng
from support.paths import ROOT
from support.process import Word, run

LOSSLESS = ("--blocking-timeout=inf", "--subbuf-size=1M", "--num-subbuf=8")


def record_sample(
    lttng: RealLttng,
    trace: Path,
    *arguments: Word,
    channel: Sequence[str] = LOSSLESS,
    chunks: int = 1,
) -> Path:
    """Run the program once for each rotation chunk, with the contexts that `record` adds."""
    program = lttng.home / "reader_sample"
    if not program.exists():
        source = ROOT / "tests" / "programs" / "reader_sample.c"
        run("cc", "-O2", f"-I{source.parent}", source, "-o", program, "-llttng-ust", "-pthread")
        program.chmod(0o755)

    output = lttng.home / "output"
    lttng.lttng("create", "sample", f"--output={output}")
    lttng.lttng("enable-channel", "-u", *channel, "channel0")
    lttng.lttng("add-context", "-u", "-t", "vpid", "-t", "vtid", "-t", "procname")
    lttng.lttng("enable-event", "-u", "-c", "channel0", "sample:*")
    lttng.lttng("start")
    for chunk in range(chunks):
        if chunk:
            lttng.lttng("rotate")
        lttng.run(program, *arguments, env={"LTTNG_UST_ALLOW_BLOCKING": "1"})
    lttng.lttng("destroy")
    shutil.move(output, trace)
    return trace

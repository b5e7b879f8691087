"""Generated programs pass the verifier, and compute what gcc does. SCRIPT_SEEDS=N tries more."""

import os

from support.generators.random_script import random_program
from support.process import run
from support.scripts import script_on


def test_random_programs(machine, known_load, tmp_path):
    for seed in range(int(os.environ.get("SCRIPT_SEEDS", 3 if machine else 12))):
        program = random_program(seed)
        source, script = tmp_path / f"{seed}.c", tmp_path / f"{seed}.d"
        source.write_text(f"#include <stdio.h>\nint main(void) {program.c_block}")
        script.write_text(program.d)
        run("gcc", "-w", "-fwrapv", source, "-o", tmp_path / "expected")
        result = run(*script_on(machine, [known_load, "nothing"], "-qs", script))
        assert (result.stdout, result.stderr) == (run(tmp_path / "expected").stdout + "\n", ""), (
            seed
        )

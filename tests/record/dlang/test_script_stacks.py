"""Each stack is the right one, though the kernel sends only what changed, and names come late."""

import re
from collections import Counter

import pytest

from support.process import run
from support.programs import compile_program
from support.scripts import script_on

BITS = 24
NUMBERS = [i * 2654435761 % (1 << BITS) for i in range(900)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("stacks") / "spelled_stacks"
    return compile_program(path, "spelled_stacks.c", "-O0", link=False)


def spelled(stack):
    frames = re.findall(r"`(zero|one)\+", stack)
    return "".join("01"[frame == "one"] for frame in frames)


def printed_numbers(output):
    """Each must be spelled by all the stacks that were printed with it."""
    numbers = []
    for record in output.split("number ")[1:]:
        number, *stacks = record.split("|")
        assert {spelled(stack) for stack in stacks} == {f"{int(number):0{BITS}b}"}
        numbers.append(int(number))
    return numbers


def test_stacks_after_a_fault_that_discarded_one(root, program):
    text = """syscall::tuxcall:entry {
        printf("number %d |", arg0); ustack(); this->x = 1 / arg1; printf("|"); ustack();
    }"""
    result = run(*script_on((), [program], "-b", "64m", "-qn", text))
    assert Counter(printed_numbers(result.stdout)) == Counter(NUMBERS * 2)


def test_stacks_after_drops(root, program):
    text = 'syscall::tuxcall:entry { printf("number %d |", arg0); ustack(); }'
    result = run(*script_on((), [program, "stop"], "-b", "1k", "-qn", text))
    drops = sum(map(int, re.findall(r"(\d+) drops? on CPU", result.stderr)))
    assert drops and len(printed_numbers(result.stdout)) + drops == 3 * len(NUMBERS) + 2000


def test_stacks_that_read_the_same_share_a_row(root, program):
    text = """syscall::tuxcall:entry {
                  @calls[ustack(5)] = count(); @least[ustack(5)] = min(arg0);
                  @repeats[ustack(5)] = lquantize(arg1, 0, 3); @kernel[stack(1)] = count();
              }
              syscall::tuxcall:entry /arg0 == 0/ { normalize(@calls, 1); }
              END { printa("row %k %@d %@d %@d", @calls, @least, @repeats); trunc(@kernel, 1);
                    printa("kernel %k %@d", @kernel); }"""
    rows, kernel = run(*script_on((), [program], "-b", "64m", "-qn", text)).stdout.split("kernel ")
    assert int(kernel.split()[-1]) == 3 * len(NUMBERS)
    found = Counter()
    for row in rows.split("row ")[1:]:
        bits = spelled(row)
        numbers = [number for number in NUMBERS if f"{number:0{BITS}b}".startswith(bits)]
        calls, least = map(int, re.search(r"(\d+) (\d+) \s*value", row).groups())
        assert (calls, least) == (3 * len(numbers), min(numbers))
        assert re.findall(r"@ +(\d+)", row) == [str(len(numbers))] * 3
        found[bits] += calls
    assert found.total() == 3 * len(NUMBERS)

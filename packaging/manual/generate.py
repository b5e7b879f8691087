"""Usage: generate.py FOLDER PROGRAM...

Writes manual pages and shell completion from the program's tables of commands and options.
"""

import os
import shutil
import sys
import time
from pathlib import Path

from completion import table
from man_page import man_page, page_name, with_pages
from tables import PROGRAM, read_tables

HERE = Path(__file__).parent


def main(folder: Path, program: list[str]) -> None:
    version, root = read_tables(program)
    date = time.strftime("%F", time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time()))))
    shutil.rmtree(folder / "man1", ignore_errors=True)
    (folder / "man1").mkdir(parents=True)
    for command in (root, *with_pages(root)):
        ending = "" if command.path else (HERE / "environment.man").read_text()
        page = man_page(command, version, date, ending)
        (folder / "man1" / f"{page_name(command)}.1").write_text(page)

    shared = table(root) + "\n" + (HERE / "complete.sh").read_text() + "\n"
    (folder / PROGRAM).write_text(shared + (HERE / "complete.bash").read_text())
    zsh = (HERE / "complete.zsh").read_text()
    (folder / f"_{PROGRAM}").write_text(f"#compdef {PROGRAM}\n{shared}{zsh}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

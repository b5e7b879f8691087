"""Commands that are given a pack in place of a trace's folder."""

import os
import random
import shutil
import subprocess
import tarfile

import pytest

from support.generators import service, synthetic
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, wait_until
from support.web import Server

METADATA = synthetic.METADATA.encode()


class Place:
    """A folder to work in, with a home and a folder for temporary files of its own."""

    def __init__(self, folder):
        self.folder, self.cache, self.tmp = folder, folder / "home/cache", folder / "tmp"
        self.tmp.mkdir()
        self.env = {"TRACELIGHT_HOME": str(folder / "home"), "TMPDIR": str(self.tmp)}

    def __call__(self, *words, before=(), **options):
        return run(*before, SANITIZED_TRACELIGHT, *words, env=self.env, cwd=self.folder, **options)

    def start(self, *words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        env = {**os.environ, **self.env}
        return subprocess.Popen([SANITIZED_TRACELIGHT, *words], env=env, cwd=self.folder, **pipes)

    def prompt(self, pack):
        """`sql`, which has the pack open until its input is closed."""
        process = self.start("sql", "--csv", pack)
        process.stdin.write(b"SELECT 1 AS ready;\n")
        process.stdin.flush()
        assert process.stdout.readline().strip() == b"ready"
        return process

    def entries(self):
        return sorted(self.cache.glob("*.pack"))

    def block_home(self):
        (self.folder / "home").write_text("a file, in which no folder can be made")


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    service.generate(folder / "recorded", seed=1, requests=200).write()
    run(TRACELIGHT, "pack", "-o", folder / "run.tar.zst", folder / "recorded")
    run("tar", "xf", folder / "run.tar.zst", "-C", folder)
    return folder


@pytest.fixture
def here(tmp_path, packed):
    shutil.copy(packed / "run.tar.zst", tmp_path)
    shutil.copytree(packed / "run", tmp_path / "run")
    return Place(tmp_path)


def file(name, contents=b"", **more):
    member = tarfile.TarInfo(name)
    member.size = len(contents)
    for key, value in more.items():
        setattr(member, key, value)
    return member, contents


def write_archive(path, *members):
    tar = b"".join(
        member.tobuf(tarfile.GNU_FORMAT) + contents + bytes(-len(contents) % 512)
        for member, contents in members
    )
    subprocess.run(["zstd", "-qfo", path], input=tar + bytes(1024), check=True)


@pytest.mark.parametrize(
    "line",
    [
        "print TRACE",
        "print --format lttv TRACE",
        "print -o ctf-metadata TRACE",
        "info --json TRACE",
        "report spans --json TRACE",
        "report cpu TRACE",
        "why --span app:req TRACE",
        "diff syscalls TRACE TRACE",
        "check --base TRACE --max app:req.count=+10% TRACE",
        "sql TRACE SELECT/**/count(*),sum(duration_ns)FROM/**/syscalls",
        "sql TRACE SELECT*FROM/**/coverage",
        "export --to chrome TRACE",
    ],
)
def test_a_pack_gives_the_answers_of_its_folder(here, line):
    folder = str(here.folder / "run")
    expected = here(*line.replace("TRACE", folder).split(), status=None)
    got = here(*line.replace("TRACE", "run.tar.zst").split(), status=expected.returncode)
    assert expected.stdout and expected.returncode not in (1, 2)
    for ours, theirs in ((got.stdout, expected.stdout), (got.stderr, expected.stderr)):
        assert ours.split() == theirs.replace(folder, "run.tar.zst").split()


def test_a_pack_is_known_by_its_contents_and_can_be_packed_again(here):
    (here.folder / "run.tar.zst").rename(here.folder / "attachment")
    assert here("sql", "attachment", input=".tables\n").stdout
    here("pack", "-o", "again.tar.zst", "attachment")
    assert here("print", "again.tar.zst").stdout == here("print", "run").stdout
    assert "is a pack" in here("print", "-w", "attachment", "attachment", status=1).stderr


def test_an_archive_made_by_hand_needs_no_top_folder(here):
    run("tar", "-caf", here.folder / "flat.tar.zst", "--format=pax", "-C", here.folder / "run", ".")
    assert here("print", "flat.tar.zst").stdout == here("print", "run").stdout


def test_it_is_unpacked_once_and_privately_until_it_or_the_copy_changes(here):
    def unpacked():
        assert here("print", "run.tar.zst", umask=0).stdout == expected
        (entry,) = here.entries()
        return {path: path.stat() for path in (entry, *entry.rglob("*"))}

    def changes(files):
        return {path: status.st_ctime_ns for path, status in files.items() if path.is_file()}

    expected = here("print", "run").stdout
    first = unpacked()
    assert {status.st_mode & 0o777 for status in first.values()} == {0o600, 0o700}
    before = changes(first)
    assert changes(unpacked()) == before

    max(before, key=lambda path: first[path].st_size).unlink()
    assert unpacked().keys() == first.keys()

    synthetic.write_trace(here.folder / "other", [synthetic.steps([1, 2, 3])])
    here("pack", "-o", "run.tar.zst", "other")
    expected = here("print", "other").stdout
    assert not unpacked().keys() & first.keys()


def test_commands_at_once_share_one_copy(here):
    commands = [here.start("print", "run.tar.zst") for _ in range(6)]
    outputs = {command.communicate()[0].decode() for command in commands}
    assert outputs == {here("print", "run").stdout}
    assert len(here.entries()) == 1 and not list(here.tmp.iterdir())


def test_what_a_killed_unpacker_left_is_not_believed(here):
    expected = here("print", "run.tar.zst").stdout
    (entry,) = here.entries()
    (entry / "stamp").unlink()
    for stream in entry.rglob("*_0"):
        os.truncate(stream, 100)
    shutil.copytree(entry, here.cache / f"{'0' * 16}.{'0' * 16}.pack")
    assert here("print", "run.tar.zst").stdout == expected
    assert here.entries() == [entry]


def test_a_pack_is_evicted_like_other_entries_but_not_while_it_is_open(here):
    def fill_cache_and_open(name):
        shutil.copy(here.folder / "run.tar.zst", here.folder / name)
        with (here.cache / f"{'f' * 16}.timeline").open("w") as filler:
            filler.truncate(8 << 30)
        here("info", name)

    with here.prompt("run.tar.zst") as prompt:
        (first,) = here.entries()
        fill_cache_and_open("second.tar.zst")
        assert sorted(here.cache.iterdir()) == here.entries() and len(here.entries()) == 2
        assert b"\n200" in prompt.communicate(b"SELECT count(*) FROM spans;\n")[0]
    fill_cache_and_open("third.tar.zst")
    assert len(here.entries()) == 1 and not first.exists()


def test_with_no_home_a_temporary_folder_is_used_and_removed(here):
    here.block_home()
    assert here("print", "run.tar.zst").stdout == here("print", "run").stdout
    assert not list(here.tmp.iterdir())
    with here.prompt("run.tar.zst") as prompt:
        here("info", "run.tar.zst")
        assert len(list(here.tmp.iterdir())) == 1
        prompt.kill()
    wait_until(lambda: not list(here.tmp.iterdir()), "the temporary folder to go")

    here.tmp.rmdir()
    said = here("info", "run.tar.zst", status=1).stderr
    assert "run.tar.zst" in said and "the cache cannot take it" in said and str(here.tmp) in said


@pytest.mark.parametrize("options", ["size=64k", "ro"])
def test_a_full_or_read_only_home_changes_no_answer(root, here, options):
    (here.folder / "home").mkdir()
    script = f'mount -t tmpfs -o {options} none home && "$@" && find home -type f'
    got = here("print", "run.tar.zst", before=("unshare", "--mount", "sh", "-c", script, "-"))
    assert got.stdout == here("print", "run").stdout and not list(here.tmp.iterdir())


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([file("../../../../escaped")], "'../../../../escaped' leads out of its folder"),
        ([file("top/../../../../../escaped")], "leads out of its folder"),
        ([file("HERE/escaped")], "leads out of its folder"),
        (
            [file("a", type=tarfile.SYMTYPE, linkname="../../../.."), file("a/escaped")],
            "'a' is a link",
        ),
        ([file("a"), file("b", type=tarfile.LNKTYPE, linkname="a")], "'b' is a link"),
        ([file("null", type=tarfile.CHRTYPE, devmajor=1, devminor=3)], "special file"),
        ([file("pipe", type=tarfile.FIFOTYPE)], "special file"),
        ([file("a"), file("./a")], "creating 'a': File exists"),
        ([file("a"), file("a/b")], "creating 'a/b': Not a directory"),
        ([file("a" * 300)], "File name too long"),
        ([file("a/" * 101 + "b")], "over 100 folders deep"),
        ([file("abcdefghijklmnopqrstuvwxyz/" * 90)], "over 2048 bytes"),
        ([file("huge", size=33 << 30)], "expands to over 32"),
        ([file("a", type=tarfile.DIRTYPE)] * 100_000, "over 100,000 files"),
        ([file("cut", size=1 << 20)], "it is damaged"),
    ],
)
def test_a_hostile_archive_is_refused_and_leaves_nothing(here, members, message):
    for member, _ in members[:1]:
        member.name = member.name.replace("HERE", str(here.folder))
    write_archive(here.folder / "bad.tar.zst", file("top/metadata", METADATA), *members)
    said = here("info", "bad.tar.zst", status=1).stderr
    assert "unpacking bad.tar.zst: " in said and message in said
    assert not here.entries() and not list(here.tmp.iterdir())
    assert not list(here.folder.rglob("escaped"))


def test_a_pack_that_is_cut_or_changed_anywhere_is_refused(here):
    whole, chance = (here.folder / "run.tar.zst").read_bytes(), random.Random(1)
    bad = here.folder / "bad.tar.zst"
    for size in (0, 3, len(whole) // 2, len(whole) - 4, len(whole) - 1):
        bad.write_bytes(whole[:size])
        assert "bad.tar.zst: it is cut short" in here("info", bad.name, status=1).stderr
    for at in (len(whole) - 1, *chance.sample(range(100, len(whole)), 12)):
        bad.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        assert "bad.tar.zst: it is damaged" in here("info", bad.name, status=1).stderr
    bad.write_text("some words")
    assert "it is no pack" in here("info", bad.name, status=1).stderr
    subprocess.run(["zstd", "-qfo", bad], input=b"some words" * 200, check=True)
    assert "no tar archive" in here("info", bad.name, status=1).stderr
    assert not here.entries()


def test_messages_name_places_in_the_pack(here):
    whole = [synthetic.steps([1, 2], 0), synthetic.steps([3, 4], 1, discarded=5)]
    stream = b"".join(packet.to_bytes() for packet in whole) + whole[0].to_bytes()[:-3]
    members = file("top/in/metadata", METADATA), file("top/in/channel0_0", stream)
    write_archive(here.folder / "cut.tar.zst", *members)
    said = here("print", "cut.tar.zst", status=3).stderr
    assert 'stream "cut.tar.zst/in/channel0_0"' in said
    assert "warning: cut.tar.zst/in/channel0_0: " in said
    assert "cache" not in said + here("info", "--json", "cut.tar.zst", status=3).stdout

    write_archive(here.folder / "empty.tar.zst", file("top/notes"))
    assert "no CTF trace in empty.tar.zst:" in here("info", "empty.tar.zst", status=1).stderr


def test_the_page_opens_a_pack(here):
    pack = here.folder / "run.tar.zst"
    with Server(here.folder / "home", SANITIZED_TRACELIGHT, "ui", "--no-open", pack) as server:
        packed, plain = server.open(pack), server.open(here.folder / "run")
        assert [trace["path"] for trace in server.get("traces")["traces"]] == [
            str(pack),
            str(here.folder / "run"),
        ]
        assert packed.lanes() == plain.lanes() and packed.events() == plain.events()
        query = {"query": "SELECT count(*) FROM spans"}
        assert server.ask("POST", f"{packed.route}/query", query)["rows"] == [[200]]
        pack.write_bytes(pack.read_bytes()[:-9])
        error = server.ask("POST", "traces", {"path": str(pack)}, status=422)["error"]
        assert f"{pack}: it is cut short" in error

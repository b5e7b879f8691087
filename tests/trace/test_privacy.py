"""What we write is private, and under sudo it belongs to the user who ran it."""

import os
import pwd
import stat

import pytest

from support.paths import TRACELIGHT
from support.process import run, tracelight, wait_until
from support.recording import Trace, record, recording
from support.sessions import Home
from support.users import AS_NOBODY, NOBODY
from support.web import Server

ALL = ("-e", "*")
SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}


def tree(path):
    return [each for each in (path, *path.rglob("*")) if not each.is_symlink()]


def assert_private(path, uid=None):
    assert path.exists()
    for each in tree(path):
        status = each.stat()
        assert stat.S_IMODE(status.st_mode) == (0o700 if each.is_dir() else 0o600), each
        assert status.st_uid == (os.geteuid() if uid is None else uid), each


def write_everything(folder, app, **options):
    """One of each thing that a command can write."""
    options.update(cwd=folder)
    sources = (*ALL, "-i", "heap", "--span", "s=a..b")
    for words in (
        ("record", "-o", "new/t", *sources, app, 1, 5),
        ("record", "-o", "flight", "--flight-recorder", *ALL, app, 1, 5),
        ("record", "--project", "p", *ALL, app, 1, 5),
        ("record", "--project", "p", "-o", "linked", *ALL, app, 1, 5),
        ("project", "import", "p", "new/t"),
        ("export", "--to", "perfetto", "-o", "t.pftrace", "new/t"),
        ("print", "--output", "t.txt", "new/t"),
        ("pack", "-o", "t.tar.zst", "new/t"),
        ("pack", "-o", "cut.tar.zst", "--begin", "0", "new/t"),
        ("host", "add", "board", "board.invalid"),
        ("instruments", "new", "mine"),
    ):
        tracelight(*words, **options)


@pytest.mark.parametrize("umask", [0, 0o277])
def test_outputs_are_private_whatever_the_umask(umask, program, tmp_path):
    tmp_path.chmod(0o700)
    home = {"TRACELIGHT_HOME": str(tmp_path / "home")}
    write_everything(tmp_path, program("count"), env=home, umask=umask)
    run("tar", "xf", "t.tar.zst", cwd=tmp_path, umask=0)
    assert Trace(tmp_path / "t").counts["test:number"] == 5
    shown = record(tmp_path / "umask", *ALL, "sh", "-c", "umask", umask=umask).stdout
    assert int(shown, 8) == umask
    assert_private(tmp_path)


def test_a_folder_that_was_there_keeps_its_mode_and_owner(root, program, out):
    out.mkdir(mode=0o755)
    record(out, *ALL, program("count"), 1, 5, env=SUDO)
    assert (stat.S_IMODE(out.stat().st_mode), out.stat().st_uid) == (0o755, 0)
    for entry in out.iterdir():
        assert_private(entry, NOBODY)


@pytest.fixture
def users_home(root, public):
    home = public / "nobody"
    home.mkdir(mode=0o700)
    os.chown(home, NOBODY, NOBODY)
    return home


def test_sudo_leaves_nothing_of_roots_in_the_users_home(users_home, program):
    env = {**SUDO, "HOME": str(users_home), "TRACELIGHT_HOME": ""}
    write_everything(users_home, program("count"), env=env)
    script = ("script", "-q", "-o", "d.txt", "-n", "BEGIN { trace(1); exit(0); }")
    tracelight(*script, env=env, cwd=users_home)
    state = users_home / ".tracelight"
    large = ("record", "-o", "large", *ALL, "--blocking", program("count"), 1, 120_000)
    tracelight(*large, env=env, cwd=users_home)
    with Server(state, TRACELIGHT, "ui", "--no-open", env=SUDO) as server:
        server.open(users_home / "large")
        wait_until(lambda: list(state.glob("cache/*")), "the cache")
    assert_private(users_home, NOBODY)
    assert {each.lstat().st_uid for each in users_home.rglob("*")} == {NOBODY}


def test_the_user_reads_it_live_and_after_the_recorder_is_killed(users_home, public, program):
    out = public / "prefix/trace"  # where only root may write

    def count():
        words = (*AS_NOBODY, public / "prefix/bin/tracelight", "print", "--event", "test:*", out)
        return run(*words, status=None).stdout.count("\n")

    with recording(out, program("count"), 1, 100, "pause", env=SUDO) as live:
        live.reach("ready")
        live.resume()
        wait_until(lambda: count() == 100, "the flush")
        live.process.kill()
    assert count() == 100
    assert_private(out, NOBODY)


def test_the_users_links_lead_nowhere_that_only_root_may_write(users_home, public, program):
    roots = public / "roots"
    roots.mkdir(mode=0o755)
    (roots / "file").write_text("kept")
    (users_home / "own").mkdir()
    os.chown(users_home / "own", NOBODY, NOBODY)
    for name, target in (("folder", roots), ("file.tar.zst", roots / "file"), ("fine", "own")):
        run(*AS_NOBODY, "ln", "-s", target, users_home / name)
    options = {"env": SUDO, "cwd": users_home}

    tracelight("record", "-o", "fine/t", *ALL, program("count"), 1, 5, **options)
    assert_private(users_home / "own/t", NOBODY)
    for words, status in (
        (("record", "-o", "folder/t", *ALL, "true"), 125),
        (("export", "--to", "chrome", "-o", "file.tar.zst", "own/t"), 1),
        (("print", "--output", "folder/new", "own/t"), 1),
        (("pack", "-o", "file.tar.zst", "own/t"), 1),
    ):
        assert "Permission denied" in tracelight(*words, status=status, **options).stderr
    assert [(each.name, each.read_text(), each.stat().st_uid) for each in roots.iterdir()] == [
        ("file", "kept", 0)
    ]


def test_files_are_made_with_the_users_groups_and_not_with_roots(users_home, public, out):
    record(out, *ALL, "true")
    roots, shared = public / "roots", public / "shared"
    for folder, group in ((roots, 0), (shared, 4242)):
        folder.mkdir()
        folder.chmod(0o775)
        os.chown(folder, 0, group)
        run(*AS_NOBODY, "ln", "-s", folder, users_home / folder.name)
    (public / "group").write_text("shared:x:4242:nobody\n")
    script = f'mount --bind {public}/group /etc/group; exec setpriv --groups=0 "$@"'
    words = ("unshare", "--mount", "sh", "-ec", script, "sh", TRACELIGHT, "print", out, "--output")
    run(*words, users_home / "shared/new", env=SUDO)
    assert_private(shared / "new", NOBODY)
    assert "denied" in run(*words, users_home / "roots/new", env=SUDO, status=1).stderr


def test_no_output_goes_into_a_strangers_file_in_a_folder_like_tmp(root, program, tmp_path, out):
    record(out, *ALL, program("count"), 1, 5)
    tmp_path.chmod(0o1777)
    trap = tmp_path / "trap"
    trap.touch()
    os.chown(trap, NOBODY, NOBODY)
    for words in (
        ("export", "--to", "chrome", "-o", trap, out),
        ("script", "-q", "-o", trap, "-n", "BEGIN { trace(1); exit(0); }"),
    ):
        assert "Permission denied" in tracelight(*words, status=1).stderr
    assert trap.read_text() == ""
    tracelight("print", "--output", trap, out, env=SUDO)
    assert trap.read_text().count("test:number") == 5


def test_each_session_of_roots_daemon_is_its_creators(root, puppet_program, tmp_path):
    with Home(tmp_path / "home") as session:
        puppet = session.puppet(puppet_program)
        owners = {"first": NOBODY, "second": NOBODY - 1, "third": 0}
        for name, uid in owners.items():
            sudo = {"SUDO_UID": str(uid), "SUDO_GID": str(uid)}
            session("create", name, "-o", tmp_path / name, env=sudo)
            session("enable-event", "-u", "test:*")
            session("start")
        puppet.tell("numbers", 0, 3)
        for name, uid in owners.items():
            session("rotate", name)
            session("destroy", name)
            assert_private(tmp_path / name, uid)


def test_user_runs_the_command_with_its_tracepoints_and_helpers(root, public, program, out):
    app = public / "count"
    run("cp", program("count"), app)
    nobody = pwd.getpwuid(NOBODY)
    script = f'id; echo "$HOME $USER $LOGNAME $SUDO_UID"; grep CapEff /proc/self/status; {app} 2 50'
    env = {"SUDO_UID": "4242", "SUDO_GID": "4242", "LD_LIBRARY_PATH": f"{public}/prefix/lib"}
    options = ("--user", "nobody", "-i", "default,heap", "-C", public, "sh", "-c", script)
    words = ("setpriv", "--groups=0,4", public / "prefix/bin/tracelight", "record", "-o", out)
    shown = run(*words, *options, env=env).stdout.splitlines()
    assert shown == [
        run("id", "nobody").stdout.strip(),
        f"{nobody.pw_dir} nobody nobody ",
        "CapEff:\t" + "0" * 16,
    ]
    trace = Trace(out)
    assert trace.counts["test:number"] == 100 and trace.counts["syscall_entry_exit_group"] >= 3
    assert "count" in tracelight("report", "heap", out).stdout
    assert_private(out, 4242)


def test_user_is_refused_with_the_reason(root, public, unprivileged):
    out = public / "t"
    for start, words, message in (
        ((TRACELIGHT,), ("--user", "no-such-user", "true"), "there is no user 'no-such-user'"),
        ((TRACELIGHT,), ("--user", "nobody", "-p", os.getpid()), "--user needs a command"),
        (unprivileged, ("--user", "root", "true"), "only root can run a command as root"),
    ):
        assert message in run(*start, "record", "-o", out, *words, status=125).stderr
    (public / "prefix").chmod(0o700)
    words = (public / "prefix/bin/tracelight", "record", "-o", out, "--user", NOBODY, "-i", "heap")
    assert "nobody may not read" in run(*words, "true", status=126).stderr
    assert not out.exists()


@pytest.mark.full
def test_a_streamed_copy_is_private_and_user_and_signals_reach_the_host(
    root, host, public, program, out
):
    app = public / "signal_echo"
    run("cp", program("signal_echo"), app)
    script = f"id -un; LD_LIBRARY_PATH={public}/prefix/lib exec {app}"
    words = ("record", "--host", "board", "-o", out, *ALL, "--user", "guest", "sh", "-c", script)
    with host.spawn(*words) as client:
        assert (client.stdout.readline(), client.stdout.readline()) == ("guest\n", "ready\n")
        numbers = [10, 12, 14, 1, 40]
        for number in numbers:
            client.send_signal(number)
            assert client.stdout.readline() == f"{number}\n"
        client.stdin.close()
        assert client.wait(timeout=60) == 0, host.said()
    assert Trace(out).numbers() == {0: numbers}
    assert_private(out)

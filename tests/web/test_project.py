import json
import os
from pathlib import Path

import pytest

from support.generators.synthetic import steps, write_trace
from support.paths import SANITIZED_TRACELIGHT
from support.process import run
from support.recording import record, recording


@pytest.fixture
def home(tmp_path):
    return {"TRACELIGHT_HOME": str(tmp_path / "home")}


@pytest.fixture
def project(home):
    return lambda *words, **options: run(
        SANITIZED_TRACELIGHT, "project", *words, env=home, **options
    )


@pytest.fixture
def trace(out, program):
    return record(out, "-e", "*", program("count"), 1, 10).path


def contents(project):
    listed = json.loads(project("list", "--json").stdout)["projects"]
    return {p["name"]: {t["name"]: t["state"] for t in p["traces"]} for p in listed}


def test_import_rename_and_delete(project, trace):
    project("create", "my work")
    project("import", "my work", f"{trace}/")
    project("import", "my work", trace.name, "--link", "--name", "-linked", cwd=trace.parent)
    assert "already has" in project("import", "my work", trace, status=1).stderr
    assert "already has" in project("rename", "my work/-linked", "trace", status=1).stderr
    project("rename", "my work/trace", "copy")
    project("rename", "my work", "p")
    assert contents(project) == {"p": {"-linked": "complete", "copy": "complete"}}
    run("diff", "-r", trace, project("path", "p/copy").stdout.strip())

    assert "nothing was deleted" in project("delete", "p/copy", input="", status=1).stderr
    assert "removes the trace copy" in project("delete", "p/copy", input="y\n").stderr
    assert contents(project) == {"p": {"-linked": "complete"}}


@pytest.mark.parametrize("what", ["p", "p/trace"])
def test_deleting_never_follows_a_link(project, trace, what):
    before = sorted(trace.rglob("*"))
    project("import", "p", trace, "--link")
    for sly in ("p/trace/", "p/trace/ust", "p/", "p/..", "..", ""):
        project("delete", sly, "--yes", status=2)
    assert f"leaves {trace}" in project("delete", what, input="yes\n").stderr
    assert contents(project) == ({} if what == "p" else {"p": {}})
    assert sorted(trace.rglob("*")) == before


def test_deleting_leaves_what_is_no_trace(project, trace, tmp_path):
    write_trace(tmp_path / "foreign", [steps([1])])
    project("import", "p", trace)
    project("import", "p", tmp_path / "foreign")
    folder = Path(project("path", "p").stdout.strip())
    mine = [folder / name for name in (".git/HEAD", "foreign/x.csv", "notes", "trace/ust/plot")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert contents(project) == {"p": {"foreign": "complete", "trace": "complete"}}
    project("delete", "p/notes", "--yes")
    assert f"{folder} stays" in project("delete", "p", "--yes").stderr
    assert sorted(p for p in folder.rglob("*") if p.is_file()) == sorted(
        [*mine, folder / ".version"]
    )
    assert contents(project) == {"p": {}}


def test_a_copy_has_the_traces_that_were_linked_to(project, trace, tmp_path):
    project("import", "p", trace, "--name", "copied")
    project("import", "p", trace, "--name", "linked", "--link")
    whole = project("path", "p").stdout.strip()
    project("import", "q", whole, "--name", "imported")
    project("import", "q", whole, "--name", "fetched", "--host", "local")
    for name in ("imported", "fetched"):
        run("diff", "-r", trace, Path(project("path", f"q/{name}").stdout.strip(), "linked"))


def test_what_is_no_trace_is_refused(project, trace, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no CTF trace" in project("import", "p", tmp_path / "empty", status=1).stderr
    assert "No such file" in project("import", "p", tmp_path / "absent", "-l", status=1).stderr
    assert contents(project) == {}
    project("import", "p", trace, "--link")
    os.rename(trace, tmp_path / "moved")
    assert contents(project) == {"p": {"trace": "missing"}}


def test_a_recording_joins_its_project_at_its_start(project, home, out, program):
    words = ("--project", "p", "-e", "*", program("count"), 1, 1, "pause")
    with recording(out, *words, env=home) as live:
        live.reach("ready")
        assert contents(project) == {"p": {"trace": "live"}}
        assert "still being written" in project("import", "q", out, status=1).stderr
        live.stdin.close()
        live.wait()
    run(SANITIZED_TRACELIGHT, "record", "--project", "q", "-e", "*", "true", env=home)
    assert list(contents(project)["q"].values()) == ["complete"]

"""A batch replaces only what lspool wrote, and --skip-existing skips only what is up to date."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest
from helpers import SAMPLES, contents, json_lines, lspool, put, refusal, rows, saved

from lspool_cli.core.errors import LspoolError
from lspool_cli.io.files.outputs import Outputs, is_made_from

PATH_OF_4, PATH_OF_6 = "a,b\nb,c\nc,d\n", "a,b\nb,c\nc,d\nd,e\ne,f\n"
NOT_OURS = "lspool cannot show that it wrote this file"


def statuses(*arguments, **options):
    return [line["status"] for line in json_lines("pool", *arguments, "--skip-existing", **options)]


def write(path, text, origin):
    with Outputs(origin) as outputs, outputs.file(path) as file:
        file.write(text.encode())


def write_folder(path, files, origin=None):
    with Outputs(origin) as outputs, outputs.folder(Path(path)) as folder:
        for name, text in files.items():
            put(folder / name, text)


@pytest.mark.parametrize("mine", ["b/g.csv", "b/g.scores.csv"])
def test_a_file_of_the_user_is_not_replaced_and_the_rest_go_on(mine):
    put("a/g.csv", PATH_OF_4), put("a/h.csv", PATH_OF_4), put(mine, "mine")
    assert f"{mine}: {NOT_OURS}" in refusal("pool", "a", "--out-dir", "b", "--scores", ".scores.csv", "-q")
    assert sorted(contents("b")) == [mine[2:], "h.csv", "h.scores.csv"] and Path(mine).read_text() == "mine"


def test_a_file_beside_the_input_is_not_replaced():
    put("d/k.edges", "a b\n"), put("d/k.graphml", "mine")
    assert f"d/k.graphml: {NOT_OURS}" in refusal("pool", "d/k.edges", "--out-dir", "d", "--to", "graphml")
    assert Path("d/k.graphml").read_text() == "mine" and sorted(os.listdir("d")) == ["k.edges", "k.graphml"]


def test_an_output_is_replaced_until_the_user_edits_it():
    command = ["pool", saved(nx.path_graph(8), "g.graphml"), "--out-dir", "out"]
    lspool(*command), lspool(*command, "--nodes", 2)
    assert len(nx.read_graphml("out/g.graphml")) == 2
    put("out/g.graphml", "edited")
    assert NOT_OURS in refusal(*command, "--skip-existing")
    assert contents("out") == {"g.graphml": b"edited"}


def test_a_changed_input_or_option_is_redone():
    put("in/a.csv", PATH_OF_4), put("in/b.csv", PATH_OF_4)
    command = ["in", "--out-dir", "out", "--to", "graphml"]
    lspool("pool", *command)
    before = os.stat("in/b.csv")
    put("in/a.csv", PATH_OF_4), put("in/b.csv", PATH_OF_4.replace("a", "z"))
    os.utime("in/b.csv", ns=(before.st_atime_ns, before.st_mtime_ns))  # only the bytes count
    assert statuses(*command) == ["skipped", "ok"]
    assert statuses(*command, "--nodes", 3) == ["ok", "ok"]
    assert len(nx.read_graphml("out/a.graphml")) == 3
    shutil.move("in", "moved/in"), shutil.move("out", "moved/out")
    assert statuses("--nodes", 3, *command, "--jobs", 1, cwd="moved") == ["skipped", "skipped"]


def test_a_change_in_any_file_that_is_read_is_noticed():
    shutil.copytree(SAMPLES / "MOTIFS", "MOTIFS")
    command = [put("g.csv", PATH_OF_4), "--node-table", put("n.csv", "id,age\na,1\nb,2\nc,3\nd,4\n"), "--out-dir", "o"]
    assert statuses(*command) + statuses(*command) == ["ok", "skipped"]
    put("n.csv", "id,age\na,1\nb,2\nc,3\nd,5\n")
    assert statuses(*command) == ["ok"]
    command = ["MOTIFS", "--out-dir", "o"]
    assert statuses(*command) + statuses(*command) == ["ok", "skipped"]
    labels = Path("MOTIFS/MOTIFS_graph_labels.txt")
    labels.write_text("7" + labels.read_text())
    assert statuses(*command) == ["ok"]


def test_another_report_under_the_same_name_or_another_version_is_redone():
    command = [put("g.csv", PATH_OF_4), "--out-dir", "out"]
    assert statuses(*command, "--scores", ".r.csv") + statuses(*command, "--clusters", ".r.csv") == ["ok", "ok"]
    assert "top_members" in rows("out/g.r.csv")[0]
    newer = "import lspool_cli.core.version as v; v.__version__ += '.1'; from lspool_cli.__main__ import main; main()"
    arguments = ["pool", *command, "--clusters", ".r.csv", "--skip-existing", "--json"]
    assert json.loads(subprocess.check_output([sys.executable, "-c", newer, *arguments]))["status"] == "ok"


def test_stdin_is_never_skipped():
    command = ["-", "--from", "csv", "--out-dir", "out", "--to", "graphml"]
    assert statuses(*command, stdin=PATH_OF_4) + statuses(*command, stdin=PATH_OF_6) == ["ok", "ok"]
    assert len(nx.read_graphml("out/stdin.graphml")) == 3


def test_skip_existing_with_a_named_output():
    command = [put("g.csv", PATH_OF_4), "-o", "o.graphml"]
    lspool("pool", *command)
    assert sorted(os.listdir()) == ["g.csv", "o.graphml"]  # a plain run keeps no record
    assert statuses(*command) + statuses(*command) + statuses(*command, "--nodes", 3) == ["ok", "skipped", "ok"]
    put("o.graphml", "mine")
    assert NOT_OURS in refusal("pool", *command, "--skip-existing")
    assert Path("o.graphml").read_text() == "mine"


def test_a_folder_that_version_0_2_wrote_is_still_ours():
    sums = {name: [hashlib.sha256(b"old").hexdigest()[:32]] for name in ("a", "b")}
    put("d/a", "old"), put("d/b", "old"), put("d/.lspool-files", json.dumps(sums))
    write_folder("d", {"a": "new"})
    write_folder("d", {"a": "newer"})
    assert contents("d") == {"a": b"newer"}


def test_a_dataset_leaves_the_outputs_of_a_batch_in_its_folder():
    write("d/other", "of a batch", "1")
    write_folder("d", {"a": "", "b": ""}, "2")
    write_folder("d", {"a": ""}, "3")
    assert sorted(contents("d")) == ["a", "other"]
    assert is_made_from("d/other", "1") and is_made_from("d", "3") and not is_made_from("d", "2")


@pytest.mark.filterwarnings("ignore:.*fork")  # the child uses no library that has threads
def test_the_record_is_true_wherever_a_run_is_killed():
    """A child process dies before its first, second, … use of a file, until one gets through."""
    for steps in range(200):
        shutil.rmtree("out", ignore_errors=True)
        write("out/f", "old", "old"), write_folder("out/d", {"a": "old", "b": "old"}, "old")
        status = run_until_killed(steps)
        for origin, files in ("old", "ab"), ("new", "ac"):
            assert is_made_from("out/f", origin) == (Path("out/f").read_text() == origin)
            assert not is_made_from("out/d", origin) or contents("out/d") == dict.fromkeys(files, origin.encode())
        assert status or is_made_from("out/d", "new")
        write("out/f", "next", "next"), write_folder("out/d", {"e": "next"}, "next")
        assert contents("out/d") == {"e": b"next"}
        if not status:
            break
    assert 10 < steps < 199


def run_until_killed(steps):
    if child := os.fork():
        return os.waitpid(child, 0)[1]
    countdown = iter(range(steps))

    def die(event, _):
        if event in ("open", "os.rename", "os.remove") and next(countdown, None) is None:
            os._exit(9)

    try:
        with Outputs("new") as outputs:
            with outputs.file("out/f") as file, outputs.folder(Path("out/d")) as folder:
                file.write(b"new"), put(folder / "a", "new"), put(folder / "c", "new")
            sys.addaudithook(die)
        os._exit(0)
    finally:
        os._exit(1)


def test_processes_that_write_the_same_files_keep_a_true_and_short_record():
    writer = """
import sys
from lspool_cli.io.files.outputs import Outputs
sys.stdin.read()
for number in range(600):
    with Outputs(sys.argv[1]) as outputs, outputs.file(f"out/{number % 20}") as file:
        file.write(f"{sys.argv[1]} {number}".encode())
"""
    processes = [subprocess.Popen([sys.executable, "-c", writer, name], stdin=subprocess.PIPE) for name in "abc"]
    for process in processes:
        process.stdin.close()
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    assert len(contents("out")) == 20
    for name, data in contents("out").items():
        assert [origin for origin in "abc" if is_made_from(f"out/{name}", origin)] == [chr(data[0])]
    assert len(Path("out/.lspool-files").read_text().splitlines()) < 200


def test_the_record_is_shortened_where_an_open_file_cannot_be_replaced(monkeypatch):
    def refuse_as_windows_does(path, target, replace=Path.replace):
        if Path(target).name == ".lspool-files":
            raise PermissionError
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refuse_as_windows_does)
    for number in range(400):
        write("out/a", str(number), "x")
    assert is_made_from("out/a", "x") and len(Path("out/.lspool-files").read_text().splitlines()) < 200
    assert sorted(os.listdir("out")) == [".lspool-files", "a"]


def test_a_line_that_was_cut_short_harms_no_other():
    write("out/a", "1", "x")
    with open("out/.lspool-files", "a") as record:
        record.write('\n{"b": ["12')
    write("out/b", "2", "x")
    assert is_made_from("out/a", "x") and is_made_from("out/b", "x")


def test_a_file_that_appears_during_the_run_is_kept():
    with pytest.raises(LspoolError, match=NOT_OURS), Outputs("x") as outputs:
        for name in "ab":
            with outputs.file(f"out/{name}") as file:
                file.write(b"ours")
        put("out/b", "mine")
    assert contents("out") == {"b": b"mine"}

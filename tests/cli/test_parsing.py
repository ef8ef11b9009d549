"""Repeated options, help and shell completion."""

import inspect
import os
import re
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
import typer
from helpers import LSPOOL, SAMPLES, json_lines, lspool, refusal

import lspool_cli
from lspool_cli.cli.app import COMMANDS, build_app, invoke
from lspool_cli.core.errors import UsageError
from lspool_cli.options.kinds import Listed

KARATE = SAMPLES / "karate.graphml"
REQUIRED = {"predict": ["-w", "1"], "export": ["-o", "1"], "lift": ["--assignment", "1"]}


def repeatable(command):
    function = getattr(import_module(f"lspool_cli.cli.commands.{command}"), command)
    _, *parameters = inspect.signature(function).parameters.values()
    groups = [getattr(parameter.annotation, "__origin__", parameter.annotation) for parameter in parameters]
    kinds = {name: item.kind for group in reversed(groups) for name, item in group.declarations().items()}
    return {name for name, kind in kinds.items() if kind.typed in (Listed, list[str])}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_that_takes_one_value_refuses_two(command):
    _, *options = typer.main.get_command(build_app()).commands[command].params
    single = [item for item in options if not item.is_flag and item.name not in repeatable(command)]
    assert len(single) > 3
    for option in single:
        with pytest.raises(UsageError, match=f"^{option.opts[0]} takes one value, and was given 1 and 2"):
            invoke([command, "input", *REQUIRED.get(command, []), option.opts[0], "1", option.opts[-1], "2"])
    flags = {item.name: item.opts[0] for item in options if item.is_flag}
    for flag, opposite in ((flags[name], flags[f"no_{name}"]) for name in flags if f"no_{name}" in flags):
        with pytest.raises(UsageError, match=f"^give {flag} or {opposite}, not both"):
            invoke([command, "input", *REQUIRED.get(command, []), opposite, flag])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--seed", 1, "--seed", 2], "--seed takes one value, and was given 1 and 2"),
        (["--directed", "--undirected"], "give --directed or --undirected, not both"),
        (["--aggregate", "club=min", "--aggregate", "club=max"], "club two rules, min and max"),
    ],
)
def test_mentions_that_disagree_are_refused(options, cause):
    assert cause in refusal("pool", KARATE, *options, status=2)


def test_mentions_that_agree_are_one():
    (line,) = json_lines("pool", KARATE, "--nodes", 5, "-q", "--nodes", 5, "-q")
    assert line["levels"][-1]["nodes"] == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["poll"], "there are pool, train"), (["export", KARATE], "--output"), (["lift"], "see lspool lift --help")],
)
def test_an_incomplete_command_gets_one_line(arguments, cause):
    assert cause in refusal(*arguments, status=2)


def test_version_and_help():
    assert lspool("--version").stdout == f"lspool {lspool_cli.__version__}\n"
    for command in ([], *([name] for name in COMMANDS)):
        text = lspool(*command, "--help").stdout
        assert text.index("Examples:") < text.index("Options") and max(map(len, text.splitlines())) <= 80


def test_the_help_of_pool_opens_with_a_dozen_common_options():
    first_panel = lspool("pool", "-h").stdout.split("─ Options")[1].split("╰")[0]
    options = re.findall(r"^. (--[\w-]+)", first_panel, re.MULTILINE)
    assert options[:4] == ["--output", "--nodes", "--ratio", "--preserve"] and options[12:] == ["--help"]


def test_completion_is_installed_once_and_works_in_bash(tmp_path):
    path = f"{Path(LSPOOL).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"HOME": str(tmp_path), "SHELL": "/bin/bash", "PATH": path}
    Path(".bashrc").write_text("mine=1")
    install = "lspool --install-completion; lspool --install-completion; true"  # Typer asks which shell runs it
    subprocess.run(["bash", "-c", install], env=environment, check=True, capture_output=True)
    assert Path(".bashrc").read_text().split() == ["mine=1", "source", f"'{tmp_path}/.bash_completions/lspool.sh'"]
    typing = "source .bashrc; COMP_WORDS=(lspool pool --rat) COMP_CWORD=2; _lspool_completion lspool; echo $COMPREPLY"
    assert subprocess.run(["bash", "-c", typing], env=environment, capture_output=True).stdout == b"--ratio\n"


def test_a_narrow_terminal_cuts_no_number_and_no_option():
    narrow = os.environ | {"COLUMNS": "30", "PYTHONIOENCODING": "ascii"}
    summary = lspool("pool", SAMPLES / "town.graphml", "-o", "o.graphml", env=narrow).stderr
    assert re.search(r"before\W+944\W+1,680\W", summary)
    assert "--skip-existing" in lspool("pool", "--help", env=narrow).stdout


def test_help_into_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([LSPOOL, "pool", "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")

"""Shell completion. Click writes the scripts and answers their requests; this module puts a script in its place."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from lspool_cli.core.errors import UsageError

VARIABLE = "_LSPOOL_COMPLETE"


class Shell(NamedTuple):
    script: str  # under the home folder
    profile: str | None = None  # the file that the shell runs as it starts, if that must load the script


SHELLS = {
    "bash": Shell(".bash_completions/lspool.sh", ".bashrc"),
    "zsh": Shell(".zfunc/_lspool", ".zshrc"),
    "fish": Shell(".config/fish/completions/lspool.fish"),
}


def option(flag: str, action: Callable[[click.Command, str], str], help: str) -> Any:
    """A flag that prints what `action` returns for the user's shell, and exits."""

    def act(context: click.Context, _: click.Parameter, is_given: bool) -> None:
        if not is_given or context.resilient_parsing:
            return
        shell = Path(os.environ.get("SHELL", "")).name
        if shell not in SHELLS:
            raise UsageError(f"{flag} needs SHELL to name one of {', '.join(SHELLS)}")
        print(action(context.command, shell))
        context.exit()

    return click.option(flag, is_flag=True, is_eager=True, expose_value=False, callback=act, help=help)


def make_script(app: click.Command, shell: str) -> str:
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    return completer(app, {}, "lspool", VARIABLE).source()


def install(app: click.Command, shell: str) -> str:
    script = Path.home() / SHELLS[shell].script
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(make_script(app, shell))
    if profile := SHELLS[shell].profile:
        line = os.fsencode("autoload -Uz compinit; compinit; " * (shell == "zsh") + f"source '{script}'")
        with open(Path.home() / profile, "a+b") as file:
            file.seek(0)
            if line not in file.read():
                file.write(b"\n" + line + b"\n")
    return f"Wrote {script}; completion works in each new {shell}."


def answer(app: click.Command, request: str) -> int:
    from click.shell_completion import shell_complete

    return shell_complete(app, {}, "lspool", VARIABLE, request)

"""The `lspool` command: the one place where errors become exit statuses."""

import gc
import os
import signal
import sys

from lspool_cli.core.errors import LspoolError, UsageError, explain_error
from lspool_cli.core.startup import tune_process


def main() -> None:
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = run(sys.argv[1:])
    gc.freeze()  # so that the exit does not walk them all
    sys.exit(status)


def run(arguments: list[str]) -> int:
    from lspool_cli.cli.commands.app import app
    from lspool_cli.cli.output.terminal import print_error

    try:
        status = app(arguments or ["--help"], prog_name="lspool", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return 130
    except SystemExit as error:
        if not isinstance(error.__context__, BrokenPipeError):  # Typer's answer to a closed pipe
            raise
    except BrokenPipeError:
        pass
    except Exception as error:
        if hasattr(error, "format_message"):  # one of Typer's usage errors
            command = getattr(getattr(error, "ctx", None), "command_path", "lspool")
            print_error(UsageError(f"{error.format_message().rstrip('.')}; see {command} --help"))
            return 2
        if os.environ.get("LSPOOL_DEBUG") and not isinstance(error, LspoolError):
            raise
        print_error(explain_error(error))
        _drop_stdout()
        return 2 if isinstance(error, UsageError) else 1
    _drop_stdout()
    return 0


def _drop_stdout() -> None:
    """Keeps Python from trying a closed or full stdout again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


if __name__ == "__main__":
    main()

"""The `lspool` command: the one place where errors become exit statuses."""

import gc
import os
import signal
import sys

from lspool_cli.core.errors import Interrupted, LspoolError, UsageError, explain_error
from lspool_cli.core.machine import tune_process


def main() -> None:
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = run(sys.argv[1:])
    gc.freeze()  # so that the exit does not walk every object
    sys.exit(status)


def run(arguments: list[str]) -> int:
    from lspool_cli.cli.app import invoke
    from lspool_cli.cli.terminal import discard, print_error

    status = 0
    try:
        status = invoke(arguments or ["--help"])
        sys.stdout.flush()
        return status
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt, Interrupted):
            print_error(interrupt)
        return 130
    except BrokenPipeError:
        pass
    except Exception as error:
        if os.environ.get("LSPOOL_DEBUG") and not isinstance(error, LspoolError):
            raise
        print_error(explain_error(error))
        status = 2 if isinstance(error, UsageError) else 1
    discard(sys.stdout)  # or Python would try a closed or full stdout again as it exits
    return status


if __name__ == "__main__":
    main()

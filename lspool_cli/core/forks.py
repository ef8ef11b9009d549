"""Lets the Python API work in a forked process, such as a worker of a DataLoader.

A fork copies Polars' thread pool without its threads, so once the parent has used Polars, the child waits for ever on
its first query. Such a child starts one fresh interpreter, its delegate, and sends it each call through a socket.
Arrays, tensors and NetworkX graphs come back as they are. A value that holds Polars data, such as a `Result`, comes
back as a `StandIn`, whose attributes the delegate works out.
"""

import io
import operator
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, ParamSpec, TypeVar

from lspool_cli.core.errors import LspoolError
from lspool_cli.core.machine import thread_limits

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

IMPORTING_PROCESS = os.getpid()


def fork_safe(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Makes a module-level function run in the delegate wherever Polars has lost its threads."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        if not _lost_polars_threads(os.getpid()):
            return function(*arguments, **keywords)
        return _delegate(call, *arguments, **keywords)

    return call


@cache
def _lost_polars_threads(process: int) -> bool:
    """Says whether this process was forked after Polars had started its thread pool."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_forked_worker = (
        multiprocessing and multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork"
    )
    if process == IMPORTING_PROCESS and not is_forked_worker:
        return False
    import polars
    import psutil

    threads = psutil.Process().num_threads()
    wanted = polars.thread_pool_size()  # starts the pool's threads, unless Polars believes that they are running
    return psutil.Process().num_threads() < threads + wanted


class Reply(NamedTuple):
    """A message from the delegate."""

    kind: Literal["value", "stand-in", "error", "progress"]
    pickled: bytes


class Delegate:
    """A fresh interpreter that runs one call at a time, and ends when the socket closes."""

    def __init__(self) -> None:
        import subprocess
        from multiprocessing import Pipe

        self.connection, theirs = Pipe()
        program = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
        with theirs:  # multiprocessing refuses to start a child of a daemonic worker
            self.process = subprocess.Popen(
                [sys.executable, "-c", program, str(theirs.fileno()), *map(str, sys.path)],
                pass_fds=[theirs.fileno()],
                env=os.environ | thread_limits(1),  # the forked process is itself one of several workers
                start_new_session=True,  # leaves Ctrl-C to the caller
            )

    def run(self, request: bytes, progress: Callable[..., None] | None) -> Reply:
        """Returns the last reply to a request, and hands the earlier ones to `progress`."""
        try:
            self.connection.send_bytes(request)
            while (reply := self.connection.recv()).kind == "progress" and progress:
                progress(*pickle.loads(reply.pickled))
        except (EOFError, ConnectionError):
            raise LspoolError("the process that works for this forked one has died, perhaps for memory") from None
        return reply

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()


_idle = threading.local()  # holds each thread's delegate between calls
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_idle).clear())


def _delegate(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Runs a call in the delegate. The `progress` callback stays in this process."""
    progress = keywords.pop("progress") if callable(keywords.get("progress")) else None
    request = _pickle((os.getcwd(), partial(function, *arguments, **keywords), progress is not None))[0]
    delegate = vars(_idle).pop("delegate", None) or Delegate()
    try:
        reply = delegate.run(request, progress)
    except BaseException:
        delegate.stop()  # its late reply would be taken for that of the next call
        raise
    _idle.delegate = delegate
    if reply.kind == "error":
        raise pickle.loads(reply.pickled)
    return StandIn(reply.pickled) if reply.kind == "stand-in" else pickle.loads(reply.pickled)


def serve(descriptor: int) -> None:
    """Answers requests until the socket closes. This is the delegate's whole program."""
    from multiprocessing.connection import Connection

    with Connection(descriptor) as connection:
        try:
            while True:
                connection.send(_answer(connection.recv_bytes(), connection))
        except (EOFError, ConnectionError):
            return


def _answer(request: bytes, connection: "Connection") -> Reply:
    def report(*arguments: Any) -> None:
        connection.send(Reply("progress", pickle.dumps(arguments)))

    try:
        folder, call, has_progress = pickle.loads(request)
        os.chdir(folder)
        pickled, holds_polars = _pickle(call(progress=report) if has_progress else call())
    except Exception as error:
        return Reply("error", _pickle(error)[0])
    return Reply("stand-in" if holds_polars else "value", pickled)


def _pickle(value: Any) -> tuple[bytes, bool]:
    """Returns the pickled value, and whether it holds Polars data.

    cloudpickle also takes along the classes of the caller's script, which the delegate could not import.
    """
    import cloudpickle  # type: ignore[import-untyped]
    import polars

    holds_polars, torch = False, sys.modules.get("torch")

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            nonlocal holds_polars
            holds_polars |= isinstance(part, polars.Series | polars.DataFrame)
            if torch and type(part) is torch.Tensor:
                # Torch would pickle the whole dataset behind a view, and its own copy may hang after a fork.
                with suppress(TypeError):  # NumPy has no sparse or bfloat16 arrays
                    return torch.from_numpy, (part.detach().numpy(),)
            return super().reducer_override(part)

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue(), holds_polars


def _forward(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments, **keywords: _delegate(operation, *arguments, **keywords)


class StandIn:
    """Stands for a value that holds Polars data. Unpickled in another process, it is the value itself."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (self._pickled,)

    def __iter__(self) -> Any:
        items = _delegate(list, self)
        return (items[place] for place in range(len(items)))

    __getattr__, __call__, __getitem__ = _forward(getattr), _forward(operator.call), _forward(operator.getitem)
    __len__, __bool__, __eq__, __repr__ = _forward(len), _forward(bool), _forward(operator.eq), _forward(repr)

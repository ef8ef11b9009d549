"""The public function `predict`."""

from typing import Any

from lspool_cli.core.arrays import Progress, no_progress
from lspool_cli.core.errors import UsageError
from lspool_cli.core.forks import fork_safe
from lspool_cli.io.interop.convert import as_graph
from lspool_cli.nn.inference import Prediction, run_prediction
from lspool_cli.nn.model import Model, load_model


@fork_safe
def predict(graph: Any, weights: Any = None, *, progress: Progress = no_progress, **others: Any) -> Prediction:
    """Runs a trained model, or the file of one, on anything that `pool` takes. It imports no torch."""
    if others:
        raise UsageError(f"no option is called {next(iter(others))}; predict takes weights")
    if not callable(progress):
        raise UsageError(f"progress must be a function, not {type(progress).__name__}")
    return run_prediction(as_graph(graph)[0], weights if isinstance(weights, Model) else load_model(weights), progress)

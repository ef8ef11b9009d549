"""What a guess that ignores the graph scores, which a model must beat."""

from lspool_cli.graph.graph import Graph
from lspool_cli.models.metrics import guess, name_guess, score_predictions
from lspool_cli.models.records import Baseline
from lspool_cli.models.task import Split, Task, select_labels


def score_baseline(graph: Graph, task: Task, split: Split) -> Baseline | None:
    if not task.targets:
        return None
    labels = {part: select_labels(graph, task, split, items) for part, items in split.parts.items()}
    scores = {
        part: score_predictions(task.metric, task.targets, truth, guess(task.targets, labels["train"], len(truth)))
        for part, truth in labels.items()
        if len(truth)
    }
    return Baseline(name_guess(task.targets), scores)

"""What an evaluation is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roadsight.evaluation.review import LEAST_CERTAIN_FRAMES, Review
from roadsight.evaluation.reviews import hierarchy_of, review_for
from roadsight.fetching import fetch_bundle
from roadsight.replay.models import Parameters
from roadsight_core.bundle import Bundle
from roadsight_core.sources import Selection


@dataclass(frozen=True)
class Plan:
    """The same for every input. Paths must mean the same on every worker."""

    models: tuple[str, ...]
    backend: str = 'auto'
    precisions: tuple[str, ...] = ('auto',)
    labels: str | None = None  # a path or a topic
    labels_by_input: bool = False  # the path holds a folder of labels for each input
    legend: str | None = None
    split: str | None = None
    topic: str | None = None
    recorded: str | None = None
    selection: Selection = field(default_factory=Selection)
    parameters: dict[str, Any] = field(default_factory=dict)
    least_certain: int = LEAST_CERTAIN_FRAMES

    def check(self) -> None:
        """Refuse now what would fail on every input."""
        Parameters(self.parameters)
        for model in self.models:
            fetch_bundle(model)

    @property
    def runs(self) -> list[tuple[str, str]]:
        """Each model at each precision."""
        return [(model, precision) for model in self.models for precision in self.precisions]

    @property
    def bundles(self) -> list[Bundle]:
        return [fetch_bundle(model) for model in self.models]

    @property
    def comparable(self) -> bool:
        """Whether one set of labels fits every model."""
        trees = [(bundle.card.task, hierarchy_of(bundle)) for bundle in self.bundles]
        return len({(task, tree and (tree.names, *tree.parents)) for task, tree in trees}) == 1

    @property
    def label_path(self) -> Path | None:
        path = Path(self.labels).expanduser() if self.labels else None
        return path if path and path.exists() else None

    def reviews(self, labelled: bool, classes: Any) -> list[Review]:
        """Return an empty review for each run, and then one for the recorded results."""
        bundles = dict(zip(self.models, self.bundles, strict=True))
        distinct = len({bundle.name for bundle in bundles.values()}) == len(bundles)
        columns = []
        for model, precision in self.runs:
            name = bundles[model].name if distinct else model
            suffix = f' {precision}' if len(self.precisions) > 1 else ''
            columns.append((bundles[model], name + suffix))
        if self.recorded:
            columns.append((columns[0][0], self.recorded))
        return [review_for(*column, labelled, classes, self.least_certain) for column in columns]

"""The findings of a run or an evaluation, over all its inputs."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from roadsight.evaluation.outcome import Outcome
from roadsight.evaluation.review import Review

# A model that is right on fewer pixels than this was more likely scored against the wrong ids.
DOUBTFUL_PIXEL_ACCURACY = 30


@dataclass
class Result:
    inputs: list[Outcome]
    reviews: list[Review]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Everything as plain data, as `--json` prints it."""
        first = self.reviews[0]
        models = [each.summary(None if each is first else first) for each in self.reviews]
        frames = sum(each.frames for each in self.inputs)
        labels = [each.labels for each in self.inputs if each.labels is not None]
        warnings = [line for each in self.inputs for line in each.warnings()]
        if any(
            (x['scores'].get('pixel accuracy') or 100) < DOUBTFUL_PIXEL_ACCURACY for x in models
        ):
            warnings.append('Few pixels are right. If the ids mean other classes, give --legend.')
        return {
            'frames': frames,
            'labels': sum(labels) if labels else None,
            'matched': frames if labels else None,
            'partial': any(each.partial or each.error for each in self.inputs),
            'warnings': list(dict.fromkeys(warnings)),
            'models': models,
            'inputs': [asdict(each) for each in self.inputs],
        }

    def facts(self) -> list[str]:
        """Say what was read, and how many labels matched."""
        summary, only = self.summary, self.inputs[0]
        done = sum(not each.error for each in self.inputs)
        where = f'{done} of {len(self.inputs)} inputs'
        if len(self.inputs) == 1:
            where = f'{only.path} ({only.detail})' if only.detail else only.path
        if summary['labels'] is None:
            return [f'Frames: {summary["frames"]:,} of {where}, without labels.']
        return [f'Matched {summary["matched"]:,} of {summary["labels"]:,} labels in {where}.']

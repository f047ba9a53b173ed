"""Open an input's frames together with their labels."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hssn_ros.hierarchy import Hierarchy
from roadsight.evaluation.labels import FileLabels, Labels, MaskReader, find_dataset, open_labels
from roadsight.evaluation.outcome import Outcome
from roadsight.evaluation.plan import Plan
from roadsight.evaluation.reviews import hierarchy_of
from roadsight.replay.models import Parameters
from roadsight_core.errors import RoadsightError
from roadsight_core.sources import Source, open_source
from roadsight_core.sources.bags.files import part_files
from roadsight_core.sources.pictures import Pictures

LABEL_FILE_SUFFIXES = ('.json', '.jsonl', '.xml')


@dataclass
class Input:
    source: Source
    outcome: Outcome
    labels: Labels | None = None
    recorded: Labels | None = None

    @property
    def classes(self) -> Any:
        return self.labels.classes if self.labels else None


def open_input(plan: Plan, path: Path, stack: ExitStack) -> Input:
    """Open a recording, a folder of pictures or a data set. `stack` closes it."""
    hierarchy = hierarchy_of(plan.bundles[0])
    legend = MaskReader.named(plan.legend, hierarchy) if plan.legend and hierarchy else None
    opened = _dataset(plan, path, hierarchy, legend) or _recording(plan, path, stack)
    if plan.labels:
        if plan.label_path:
            dataset = open_labels(_label_path(plan, plan.label_path, path), plan.split, hierarchy)
            opened.labels = FileLabels(dataset, opened.outcome.timed, legend)
        else:
            opened.labels = _topic(opened.source, plan.labels, hierarchy, legend, stack)
    if plan.recorded:
        opened.recorded = _topic(opened.source, plan.recorded, hierarchy, None, stack)
    if opened.labels:
        opened.outcome.labels = opened.labels.count
    if (opened.labels or opened.recorded) and not plan.comparable:
        raise RoadsightError(
            'These models differ in task or class tree, so no labels fit them all. '
            'Score them one at a time.'
        )
    if plan.legend and not opened.classes:
        raise RoadsightError('--legend is for masks. Give a scene model and --labels too.')
    if plan.split and not opened.labels:
        raise RoadsightError(f'{path} is no data set, so it has no splits. Leave out --split.')
    return opened


def open_frames(plan: Plan, path: Path, stack: ExitStack) -> Source:
    """Open the same frames as `open_input`, without reading labels from elsewhere."""
    dataset = _dataset(plan, path, hierarchy_of(plan.bundles[0]), None)
    return (dataset or _recording(plan, path, stack)).source


def _label_path(plan: Plan, labels: Path, path: Path) -> Path:
    """Frame numbers repeat between recordings, so several cannot share one set of labels."""
    if not plan.labels_by_input:
        return labels
    own = labels / (path.resolve().name if path.is_dir() else path.stem)
    if not own.is_dir():
        raise RoadsightError(f'Each of several inputs needs its own labels. Put them in {own}.')
    return own


def _dataset(
    plan: Plan, path: Path, hierarchy: Hierarchy | None, legend: MaskReader | None
) -> Input | None:
    could_be = path.is_dir() or (path.is_file() and path.suffix.lower() in LABEL_FILE_SUFFIXES)
    if plan.labels or plan.topic or not could_be or part_files(path):
        return None
    dataset = find_dataset(path, plan.split, hierarchy)
    if dataset is None:
        return None
    source = Pictures(path, {sample.name: sample.read_rgb for sample in dataset}, plan.selection)
    outcome = Outcome(str(path), f'{dataset.origin.name}, split {dataset.split}')
    return Input(source, outcome, FileLabels(dataset, False, legend))


def _recording(plan: Plan, path: Path, stack: ExitStack) -> Input:
    not_frames = [name for name in (plan.labels, plan.recorded) if name]
    decoding = Parameters(plan.parameters).decoding
    source = stack.enter_context(
        open_source(path, plan.selection, plan.topic, not_frames, decoding)
    )
    return Input(source, Outcome.of(source))


def _topic(
    source: Source,
    name: str,
    hierarchy: Hierarchy | None,
    legend: MaskReader | None,
    stack: ExitStack,
) -> Labels:
    bag = getattr(source, 'bag', None)
    if bag is None:
        raise RoadsightError(f'{name} does not exist, and {source.path} has no topics. Check it.')
    from roadsight.evaluation.topics import TopicLabels

    return stack.enter_context(closing(TopicLabels(bag, name, hierarchy, legend)))

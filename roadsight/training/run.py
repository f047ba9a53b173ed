"""From a recipe to a model folder."""

import shutil
from pathlib import Path

import torch
from accelerate.utils import wait_for_everyone

from hssn_ros.training.task import SceneTask
from roadsight.fetching import fetch_bundle
from roadsight_core.backends import BackendOptions, open_backend
from roadsight_core.bundle import IMAGE_INPUT, Bundle
from roadsight_core.files import refuse_occupied
from roadsight_core.training.export import write_model
from roadsight_core.training.recipe import Recipe
from roadsight_core.training.task import Scores, Task
from roadsight_core.training.trainer import Samples, Trainer
from semline_ros.training.task import LineTask

_RANGE_FRAMES = 16  # training pictures on which each tensor's peak is measured


def train(
    recipe: Recipe, out: Path, workers: int = 0, first: Recipe | None = None
) -> Bundle | None:
    """Train, or resume, and write the model. Only the first of several processes returns it.

    `first` is the recipe of the parent, which is then trained before.
    """
    refuse_occupied(out)
    if first:
        parent = run_folder(out) / 'parent'
        if not parent.exists():
            train(first, parent, workers)
            wait_for_everyone()
        recipe = recipe.model_copy(update={'parent': str(parent)})
    for model in filter(None, [recipe.parent, *(source.teacher for source in recipe.train)]):
        fetch_bundle(model)
    torch.manual_seed(recipe.seed)
    store = run_folder(out) / 'kept'
    task: Task = (SceneTask if recipe.task == 'scenes' else LineTask)(recipe, store)
    trainer = Trainer(task, run_folder(out), workers)
    trainer.fit()
    if not trainer.accelerator.is_main_process:
        return None
    task.network.to('cpu', memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    task.calibrate()

    def measure(bundle: Bundle) -> Scores:
        backend = open_backend(
            bundle, BackendOptions('onnxruntime', threads=torch.get_num_threads())
        )
        with task.model(bundle, backend) as model:
            scores, _ = task.validate(model)
        return {
            source: {name: round(value, 2) for name, value in figures.items()}
            for source, figures in scores.items()
        }

    samples = Samples(task, per_step=1)
    pictures = (samples[index][IMAGE_INPUT] for index in range(_RANGE_FRAMES))
    bundle = write_model(
        out, task.card(), task.network, task.graph(), measure=measure, real_frames=pictures
    )
    shutil.rmtree(store, ignore_errors=True)
    return bundle


def run_folder(out: Path) -> Path:
    """Where the checkpoint and curves of the model at `out` are kept."""
    return out.with_name(f'{out.name}.run')

"""The training loop, on Accelerate: one or many processes, resumable at any saved step."""

import ctypes
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter

from roadsight_core.errors import RoadsightError
from roadsight_core.files import atomic
from roadsight_core.images import Array
from roadsight_core.training.optimisers import create_optimiser, rate_factor
from roadsight_core.training.recipe import Recipe
from roadsight_core.training.task import Task

CHECKPOINT_FILE = 'checkpoint.pt'
_SAVE_SECONDS = 30
_LOG_STEPS = 20
# These may change between a run and its resumption.
_FREE_SETTINGS = {
    'description',
    'weak_spots',
    'precisions',
    'steps',
    'validate_every',
    'thresholds',
}


class Samples(Dataset):
    """Sample n depends on the seed and n alone, so a resumed run sees what it would have seen."""

    def __init__(self, task: Task, per_step: int) -> None:
        self.task, self.per_step = task, per_step

    def __getitem__(self, index: int) -> dict[str, Array]:
        recipe, step = self.task.recipe, index // self.per_step
        weights = np.array([source.weight * (step >= source.from_step) for source in recipe.train])
        rng = np.random.default_rng([recipe.seed, index])
        return self.task.sample(int(rng.choice(len(weights), p=weights / weights.sum())), rng)


class Trainer:
    """Fits a task, keeping its checkpoint and TensorBoard curves in `folder`."""

    def __init__(self, task: Task, folder: Path, workers: int = 0) -> None:
        _keep_freed_memory()
        torch.set_flush_denormal(True)  # confident pixels give tiny gradients, which CPUs crawl on
        on_gpu = torch.cuda.is_available()
        precision = ('bf16' if torch.cuda.is_bf16_supported() else 'fp16') if on_gpu else 'no'
        self.accelerator = Accelerator(cpu=not on_gpu, mixed_precision=precision)
        self.task, self.recipe, self.folder, self.workers = task, task.recipe, folder, workers
        self.console = Console(stderr=True, quiet=not self.accelerator.is_main_process)
        self.frozen = [_submodule(task.network, name) for name in self.recipe.freeze]
        for module in self.frozen:
            module.requires_grad_(False)
        task.objective.to(memory_format=torch.channels_last)
        self.objective, self.optimiser = self.accelerator.prepare(
            task.objective, create_optimiser(task.objective, self.recipe.optimiser)
        )
        self.step = self._resume()

    def fit(self) -> None:
        main = self.accelerator.is_main_process
        self.folder.mkdir(parents=True, exist_ok=True)
        curves = SummaryWriter(self.folder, purge_step=self.step + 1) if main else None
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        saved = time.monotonic()
        with Progress(*columns, console=self.console) as progress:
            bar = progress.add_task('Training', total=self.recipe.steps, completed=self.step)
            for batch in self._batches():
                losses = self._learn(batch)
                progress.update(bar, advance=1, description=f'Loss {sum(losses.values()):.3f}')
                if curves is None:
                    continue
                if time.monotonic() - saved > _SAVE_SECONDS or self.step == self.recipe.steps:
                    self._save()
                    saved = time.monotonic()
                self._report(curves, losses)
        if curves:
            curves.close()
        self.accelerator.wait_for_everyone()
        self.task.objective.eval()

    def _batches(self) -> DataLoader:
        size, processes = self.recipe.batch_size, self.accelerator.num_processes
        first = self.step * processes + self.accelerator.process_index
        batches = [
            list(range(batch * size, (batch + 1) * size))
            for batch in range(first, self.recipe.steps * processes, processes)
        ]
        samples = Samples(self.task, size * processes)
        return DataLoader(samples, batch_sampler=batches, num_workers=self.workers)

    def _learn(self, batch: dict[str, torch.Tensor]) -> dict[str, float]:
        settings, steps = self.recipe.optimiser, self.recipe.steps
        torch.manual_seed(hash((self.recipe.seed, self.step, self.accelerator.process_index)))
        self.objective.train()
        for module in self.frozen:
            module.eval()
        self._set_pace(rate_factor(settings, self.step, steps))
        batch = {key: value.to(self.accelerator.device) for key, value in batch.items()}
        losses = self.objective(batch, self.step / steps)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise RoadsightError(
                f'The loss is not finite at step {self.step}. Lower `optimiser.rate`.'
            )
        self.accelerator.backward(total)
        if settings.clip_norm:
            self.accelerator.clip_grad_norm_(self.objective.parameters(), settings.clip_norm)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.step += 1
        return {name: loss.item() for name, loss in losses.items()}

    def _set_pace(self, factor: float) -> None:
        for group in self.optimiser.param_groups:
            group['lr'] = group['full_rate'] * factor
        # As the weights settle, norms average over more batches: ten small ones are too noisy.
        window = np.clip(self.recipe.steps / 50, 10, 200)
        for module in self.objective.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.momentum = max(0.1 * factor, float(1 / window))

    def _report(self, curves: SummaryWriter, losses: dict[str, float]) -> None:
        if self.step % _LOG_STEPS == 0:
            for name, loss in losses.items():
                curves.add_scalar(f'loss/{name}', loss, self.step)
        if self.step % self.recipe.validate_every == 0 and self.step < self.recipe.steps:
            scores, pictures = self.task.validate(self.task.live_model())
            for source, figures in scores.items():
                text = ', '.join(f'{name} {value:.1f}' for name, value in figures.items())
                self.console.print(f'Step {self.step}, {source}: {text}', markup=False)
                curves.add_image(source, pictures[source], self.step, dataformats='HWC')
                for name, value in figures.items():
                    curves.add_scalar(f'{source}/{name}', value, self.step)

    def _save(self) -> None:
        state = {
            'recipe': _fixed_settings(self.recipe),
            'step': self.step,
            'objective': self.task.objective.state_dict(),
            'optimiser': self.optimiser.state_dict(),
        }
        with atomic(self.folder / CHECKPOINT_FILE) as partial, partial.open('wb') as file:
            torch.save(state, file)

    def _resume(self) -> int:
        path = self.folder / CHECKPOINT_FILE
        if not path.exists():
            return 0
        state = torch.load(path, map_location='cpu', weights_only=True)
        now = _fixed_settings(self.recipe)
        if changed := [key for key in now if now[key] != state['recipe'].get(key)]:
            raise RoadsightError(
                f'{self.folder} holds a run with other settings ({", ".join(changed)}). '
                'Delete it to start again, or choose another --out.'
            )
        self.task.objective.load_state_dict(state['objective'])
        self.optimiser.load_state_dict(state['optimiser'])
        self.console.print(f'Resuming at step {state["step"]}.')
        return int(state['step'])


def _fixed_settings(recipe: Recipe) -> dict[str, Any]:
    return recipe.model_dump(mode='json', exclude=_FREE_SETTINGS)


def _submodule(network: nn.Module, name: str) -> nn.Module:
    try:
        return network.get_submodule(name)
    except AttributeError as error:
        raise RoadsightError(f"freeze: the network has no module '{name}' ({error}).") from error


def _keep_freed_memory() -> None:
    """Have glibc reuse large blocks: mapping each activation afresh costs a CPU run a tenth."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)

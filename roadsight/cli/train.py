"""`roadsight train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from roadsight.extras import require


def train(
    what: Annotated[
        str, typer.Argument(metavar='RECIPE|FOLDER', help='A recipe, or a labelled folder.')
    ],
    out: Annotated[Path, typer.Option(help='The model folder to make.')],
    parent: Annotated[str | None, typer.Option('--from', help='A model to start from.')] = None,
    tree: Annotated[str | None, typer.Option(help='A class tree: a name or a YAML file.')] = None,
    data: Annotated[Path | None, typer.Option(help="Where a recipe's data sets are.")] = None,
    steps: Annotated[int | None, typer.Option(min=0, help='How long to train.')] = None,
    changes: Annotated[
        list[str] | None, typer.Option('--set', metavar='KEY=VALUE', help='Change the recipe.')
    ] = None,
    leave_out: Annotated[
        str | None, typer.Option(metavar='PATH', help='A data set not to train on.')
    ] = None,
    workers: Annotated[int, typer.Option(min=0, help='Processes that prepare pictures.')] = 0,
) -> None:
    """Train or fine-tune a model. Run the same command again to resume."""
    require('Training', 'train', 'torch', 'timm', 'accelerate', 'tensorboard')
    from roadsight.training import run
    from roadsight.training.recipes import load_recipe, parent_recipe

    options = {'network.hierarchy': tree, 'steps': steps}
    given = [f'{key}={json.dumps(value)}' for key, value in options.items() if value is not None]
    recipe = load_recipe(what, parent, data, given + (changes or []), leave_out)
    folder = out.expanduser().resolve()
    if bundle := run.train(recipe, folder, workers, parent_recipe(recipe, data)):
        for source, scores in bundle.card.scores.items():
            print(f'{source}: ' + ', '.join(f'{name} {x:.1f}' for name, x in scores.items()))
        print(f'Wrote {out}. Its curves: tensorboard --logdir {run.run_folder(bundle.folder)}')

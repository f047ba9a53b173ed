"""Build a recipe from what the user typed: a recipe or a data folder, and changes to it."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from roadsight_core.bundle import find_bundle, shipped_models
from roadsight_core.errors import RoadsightError
from roadsight_core.paths import shipped
from roadsight_core.settings import check, read_yaml
from roadsight_core.training.recipe import Recipe


def load_recipe(
    what: str,
    parent: str | None,
    data: Path | None,
    changes: list[str],
    left_out: str | None = None,
) -> Recipe:
    """`what` is a shipped recipe, a recipe file, or a labelled folder to fine-tune `parent` on."""
    known = _shipped_recipes()
    path = known.get(what, Path(what).expanduser())
    if path.is_dir():
        settings, home = _fine_tuning(path, parent, known), Path()
    elif path.is_file():
        settings = read_yaml(path)
        home = Path() if what in known else path.parent
    else:
        raise RoadsightError(
            f"'{what}' is no recipe and no folder. Use a YAML file, a labelled folder, "
            f'or one of {", ".join(sorted(known))}.'
        )
    if isinstance(settings, dict):
        _find_tree(settings, home)
        settings |= {'parent': parent} if parent else {}
        for change in changes:
            _apply(settings, change)
    recipe = check(Recipe, settings, what)
    if left_out:
        recipe = _without(recipe, left_out)
    root = home if data is None or path.is_dir() else data
    sides = ('train', 'validation')
    return recipe.model_copy(
        update={side: [source.resolved(root) for source in getattr(recipe, side)] for side in sides}
    )


def parent_recipe(recipe: Recipe, data: Path | None) -> Recipe | None:
    """Return the shipped recipe that `parent` names, unless a model has that name."""
    name = recipe.parent or ''
    if name not in _shipped_recipes() or name in shipped_models() or Path(name).exists():
        return None
    return load_recipe(name, None, data, [])


def _shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in (shipped('config') / 'recipes').glob('*.yaml')}


def _fine_tuning(folder: Path, parent: str | None, known: dict[str, Path]) -> dict[str, Any]:
    if parent is None:
        raise RoadsightError(f'To train on {folder}, name a model to start from: --from road-fast.')
    card, source = find_bundle(parent).card, {'path': str(folder)}
    return read_yaml(known[f'fine-tune-{card.task}']) | {
        'description': f'{Path(parent).name}, fine-tuned on {folder.resolve().name}.',
        'input_size': card.input_size,
        'train': [source],
        'validation': [dict(source)],
    }


def _without(recipe: Recipe, folder: str) -> Recipe:
    kept = [source for source in recipe.train if not Path(source.path).is_relative_to(folder)]
    if len(kept) == len(recipe.train) or all(source.from_step for source in kept):
        paths = ', '.join(dict.fromkeys(source.path for source in recipe.train))
        raise RoadsightError(
            f"Cannot leave out '{folder}'. Name one of the recipe's training sources, and keep "
            f'another to start on: {paths}.'
        )
    return recipe.model_copy(update={'train': kept})


def _find_tree(settings: dict[str, Any], home: Path) -> None:
    """A recipe's tree file, like its data, is looked for beside the recipe."""
    network = settings.get('network')
    tree = network.get('hierarchy') if isinstance(network, dict) else None
    if isinstance(tree, str) and (home / tree).is_file():
        settings['network']['hierarchy'] = str(home / tree)


def _apply(settings: dict[str, Any], change: str) -> None:
    key, equals, text = change.partition('=')
    *parents, last = key.strip().split('.')
    try:
        if not equals:
            raise ValueError('it has no =')
        target: Any = settings
        for name in parents:
            target = target[int(name)] if isinstance(target, list) else target.setdefault(name, {})
        target[int(last) if isinstance(target, list) else last] = YAML(typ='safe').load(text)
    except (ValueError, IndexError, TypeError, AttributeError, YAMLError) as error:
        raise RoadsightError(
            f"Cannot apply --set '{change}'. Write it like loss.gamma=0 or train.0.weight=2."
        ) from error

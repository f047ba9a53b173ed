"""What the values of a mask mean on a class tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hssn_ros.hierarchy import UNLABELLED, Hierarchy
from roadsight_core.datasets import parse_json, read_text
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array

LABELS_FILE = 'labels.json'


@dataclass(frozen=True)
class Meaning:
    """A data set's class, by the names of the tree nodes that it covers."""

    name: str
    nodes: tuple[str, ...] = ()  # default: the node called `name`
    open_ended: bool = False


# Mask value -> its meaning, or None where it is ignored.
Legend = Mapping[int, Meaning | None]


@dataclass(frozen=True)
class MaskClass:
    """A mask value's name, and the leaves that its pixels may be."""

    name: str
    leaves: tuple[int, ...]
    open_ended: bool = False  # it also holds things for which the tree has no leaf


def legend_of(names: Sequence[str]) -> dict[int, Meaning | None]:
    return {value: Meaning(name) for value, name in enumerate(names)}


def resolve(legend: Legend, hierarchy: Hierarchy, source: object) -> dict[int, MaskClass]:
    """Place a legend's classes on a tree."""
    meanings = {value: meaning for value, meaning in sorted(legend.items()) if meaning}
    nodes = {value: meaning.nodes or (meaning.name,) for value, meaning in meanings.items()}
    unknown = sorted({node for names in nodes.values() for node in names} - set(hierarchy.names))
    if unknown:
        raise RoadsightError(
            f'{source}: the class tree has no {", ".join(map(repr, unknown[:6]))}. Use a tree '
            f'that has them, or map the mask values to its classes in {LABELS_FILE}.'
        )
    if not meanings:
        raise RoadsightError(f'{source} names no class. Map each mask value to a class name.')
    return {
        value: MaskClass(
            meaning.name,
            tuple(sorted({leaf for node in nodes[value] for leaf in hierarchy.leaves_under(node)})),
            meaning.open_ended,
        )
        for value, meaning in meanings.items()
    }


def leaf_sets(classes: Mapping[int, MaskClass], hierarchy: Hierarchy) -> Array:
    """256 x leaves: whether a mask value may be that leaf. Ignored values have an empty row."""
    table = np.zeros((256, len(hierarchy.leaves)), bool)
    for value, mask_class in classes.items():
        table[value, list(mask_class.leaves)] = True
    return table


def read_legend(path: Path) -> Legend:
    """Read a JSON map from mask value to a class name, a list of names, or null to ignore it."""
    data = parse_json(read_text(path), path)
    if not isinstance(data, dict):
        raise RoadsightError(f'{path} must map mask values to names, like {{"0": "road"}}.')
    legend: dict[int, Meaning | None] = {}
    values = {str(value): value for value in range(256)}
    for key, entry in data.items():
        names = entry if isinstance(entry, list) else [entry]
        if key not in values:
            raise RoadsightError(f'{path}: {key!r} is not a mask value. Use 0 to 255.')
        if entry is None:
            legend[values[key]] = None
        elif names and all(isinstance(name, str) for name in names):
            nodes = tuple(name.strip() for name in names)
            legend[values[key]] = Meaning(' / '.join(nodes), nodes)
        else:
            raise RoadsightError(f'{path}: give "{key}" a class name, a list of names, or null.')
    # 255 is always unlabelled, whatever a file calls it.
    legend.pop(UNLABELLED, None)
    return legend

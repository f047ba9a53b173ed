"""A class tree: its nodes, channels and levels."""

import colorsys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StringConstraints

from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from roadsight_core.paths import shipped
from roadsight_core.settings import Settings, check, read_yaml

UNLABELLED = 255
MAX_NODES = 255  # ids are 8 bits, and the top value means unlabelled
MAX_DEPTH = 16
CERTAIN = 'certain'

Byte = Annotated[int, Field(ge=0, le=255)]
Color = tuple[Byte, Byte, Byte]
NodePath = tuple[str, ...]
# A level's name becomes part of a topic and a folder.
LevelName = Annotated[str, StringConstraints(pattern=r'^[A-Za-z](_?[A-Za-z0-9])*$')]


class TreeFile(Settings):
    """A class tree as users write it."""

    tree: dict[str, Any] | list[Any]
    levels: list[LevelName] = Field(default_factory=list)  # from the top down
    order: list[str] = Field(default_factory=list)  # the leaves by id; default: as in `tree`
    colors: dict[str, Color] = Field(default_factory=dict)
    flip_pairs: list[tuple[str, str]] = Field(default_factory=list)
    background: str | None = None  # a leaf that joins no triplet


@dataclass(frozen=True, eq=False)
class Level:
    """One cut through the tree. A class's id is its place in `names`."""

    name: str
    names: tuple[str, ...]
    channels: Array  # id -> channel
    of_leaf: Array  # 256 entries: leaf id -> id, anything else -> UNLABELLED
    palette: Array  # 256x3: id -> RGB, anything else -> black


class Hierarchy:
    """Channels hold the leaves first, then the inner nodes from the deepest to the top."""

    def __init__(self, file: TreeFile) -> None:
        self.file = file
        self._walk = list(_paths(file.tree, ()))
        _check_names(self._walk)
        parents = {path[:-1] for path in self._walk}
        leaves = _ordered([path for path in self._walk if path not in parents], file.order)
        inner = sorted((path for path in self._walk if path in parents), key=lambda p: -len(p))
        self._paths = leaves + inner
        self._channel = {path: channel for channel, path in enumerate(self._paths)}
        self.names = tuple(path[-1] for path in self._paths)
        self.leaves = self.names[: len(leaves)]
        self.depth = max(map(len, leaves))
        self.parents = np.array([self._channel.get(path[:-1], -1) for path in self._paths])
        named = [*file.colors, *(name for pair in file.flip_pairs for name in pair)]
        for name in named + ([file.background] if file.background else []):
            self.leaves_under(name)
        names = _level_names(file.levels, self.depth)
        # Finest first.
        self.levels = tuple(self._cut(names[d - 1], d) for d in range(self.depth, 0, -1))

    @classmethod
    def from_data(cls, data: Any, source: object) -> 'Hierarchy':
        file = check(TreeFile, data, source)
        try:
            return cls(file)
        except RoadsightError as error:
            raise RoadsightError(f'{source}: {error}') from error

    @classmethod
    def load(cls, tree: str | Path) -> 'Hierarchy':
        """Read a shipped tree by name, or a YAML file by path."""
        known = {path.stem: path for path in (shipped('config') / 'trees').glob('*.yaml')}
        path = known.get(str(tree), Path(tree))
        if not path.is_file():
            raise RoadsightError(
                f"Unknown class tree '{tree}'. Use one of {', '.join(sorted(known))} or a file."
            )
        return cls.from_data(read_yaml(path), path)

    @cached_property
    def ancestry(self) -> Array:
        """Leaves x nodes: whether the node is on the leaf's path."""
        leaves = self._paths[: len(self.leaves)]
        return np.array([[leaf[: len(node)] == node for node in self._paths] for leaf in leaves])

    @cached_property
    def certain(self) -> Level:
        """Every node as one class, for labels that stop at the deepest sure node."""
        return self._level(CERTAIN, self._paths, self._paths[: len(self.leaves)])

    @cached_property
    def mirrored(self) -> Array:
        """Each node's channel in a mirror image, where a left arm is a right arm."""
        channels = np.arange(len(self.names))
        for pair in self.file.flip_pairs:
            left, right = (self.names.index(name) for name in pair)
            channels[[left, right]] = right, left
        return channels

    def level(self, name: str) -> Level:
        for level in (*self.levels, self.certain):
            if level.name == name:
                return level
        names = ', '.join(level.name for level in self.levels)
        raise RoadsightError(f"The class tree has no level '{name}'. Use {names} or {CERTAIN}.")

    def leaves_under(self, name: str) -> list[int]:
        """Return the ids of the leaves at or below a node."""
        if name not in self.names:
            raise RoadsightError(f"'{name}' is not in the class tree. Check its spelling.")
        return np.flatnonzero(self.ancestry[:, self.names.index(name)]).tolist()

    def _cut(self, name: str, depth: int) -> Level:
        # A leaf above the cut stands for itself.
        of_leaf = [leaf[:depth] for leaf in self._paths[: len(self.leaves)]]
        nodes = of_leaf if depth == self.depth else [p for p in self._walk if p in set(of_leaf)]
        return self._level(name, nodes, of_leaf)

    def _level(self, name: str, nodes: list[NodePath], of_leaf: list[NodePath]) -> Level:
        table = np.full(256, UNLABELLED, np.uint8)
        table[: len(of_leaf)] = [nodes.index(node) for node in of_leaf]
        palette = np.zeros((256, 3), np.uint8)
        palette[: len(nodes)] = [self._color(node[-1]) for node in nodes]
        if name == CERTAIN:
            # Darker, or a parent would look like the leaf that it takes its colour from.
            palette[len(of_leaf) : len(nodes)] = palette[len(of_leaf) : len(nodes)] * 0.5 + 40
        channels = np.array([self._channel[node] for node in nodes])
        return Level(name, tuple(node[-1] for node in nodes), channels, table, palette)

    def _color(self, name: str) -> tuple[int, ...]:
        first = self.leaves_under(name)[0]
        # Steps of the golden ratio keep neighbouring ids far apart in hue.
        spread = colorsys.hsv_to_rgb(first * 0.618034 % 1, 0.75, 0.95 - 0.2 * (first % 3))
        default = tuple(round(255 * part) for part in spread)
        return self.file.colors.get(name) or self.file.colors.get(self.leaves[first], default)


def _paths(branch: Any, above: NodePath) -> Iterator[NodePath]:
    if len(above) > MAX_DEPTH:
        raise RoadsightError(f'The tree is over {MAX_DEPTH} levels deep. Merge some levels.')
    if isinstance(branch, list):
        for item in branch:
            yield from _paths(item, above)
    elif isinstance(branch, dict):
        for name, below in branch.items():
            path = (*above, _class_name(name))
            yield path
            yield from _paths(below, path)
    elif branch is not None:
        if isinstance(branch, str) and ',' in branch:
            raise RoadsightError(f"'{branch}' looks like several classes. Write it as [{branch}].")
        yield (*above, _class_name(branch))


def _class_name(name: Any) -> str:
    if not isinstance(name, str) or not name.strip():
        raise RoadsightError(f'{name!r} is not a class name. Write it as text, in quotes.')
    return name.strip()


def _check_names(paths: list[NodePath]) -> None:
    if not 2 <= len(paths) <= MAX_NODES:
        raise RoadsightError(
            f'The tree has {len(paths)} classes, groups included. It needs 2 to {MAX_NODES}.'
        )
    first: dict[str, NodePath] = {}
    for path in paths:
        name, above = path[-1], path[:-1]
        only_child = sum(other[:-1] == above for other in paths) == 1
        if above[-1:] == (name,) and only_child:
            continue  # the same class at two levels, such as sky
        if name in above:
            raise RoadsightError(f"'{name}' lies below itself ({' > '.join(path)}): a cycle.")
        if name in first:
            raise RoadsightError(
                f"'{name}' is there twice ({' > '.join(first[name])} and {' > '.join(path)}). "
                'Rename or remove one.'
            )
        first[name] = path


def _ordered(leaves: list[NodePath], order: list[str]) -> list[NodePath]:
    names = [leaf[-1] for leaf in leaves]
    if order and sorted(order) != sorted(names):
        odd = sorted(set(order) ^ set(names)) or [name for name in order if order.count(name) > 1]
        raise RoadsightError(f'`order` must list each leaf once. Check {", ".join(odd)}.')
    return [leaves[names.index(name)] for name in order] or leaves


def _level_names(given: list[str], depth: int) -> list[str]:
    names = given or [*(f'level{n}' for n in range(depth, 2, -1)), 'category', 'class'][-depth:]
    if len(set(names)) != depth or len(names) != depth or {CERTAIN, 'overlay'} & set(names):
        raise RoadsightError(
            f'`levels` needs {depth} different names, top first, other than {CERTAIN} and overlay.'
        )
    return names

"""Frames from an image, a folder, a video or a bag."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from roadsight_core.encodings import DecodeOptions
from roadsight_core.errors import RoadsightError
from roadsight_core.images import IMAGE_SUFFIXES, read_rgb
from roadsight_core.rig import RigSettings
from roadsight_core.sources.bags.files import find_bags, part_files
from roadsight_core.sources.base import Frame, Selection, Source
from roadsight_core.sources.pictures import Pictures, find_pictures

__all__ = ['Frame', 'Selection', 'Source', 'open_source']


def open_source(
    path: Path,
    selection: Selection | None = None,
    topic: str | None = None,
    leave_out: Collection[str] = (),
    decoding: DecodeOptions | None = None,
    rig: RigSettings | None = None,
) -> Source:
    """Open whatever `path` is.

    `leave_out` names folders or topics that hold labels, not frames. With `rig`, the frames of a
    bag carry their calibration.
    """
    selection = selection or Selection()
    if not path.exists():
        raise RoadsightError(f'{path} does not exist. Give an image, a folder, a video or a bag.')
    # Each reader is imported when needed: together they take longer than a first result.
    if part_files(path):
        from roadsight_core.sources.bags.camera import BagCamera

        return BagCamera(path, selection, topic, leave_out, decoding, rig)
    if topic:
        raise RoadsightError(f'{path} is not a bag, so it has no topics. Leave out --topic.')
    if not path.is_dir() and path.suffix.lower() not in IMAGE_SUFFIXES:
        from roadsight_core.sources.video import Video

        return Video(path, selection)
    files = find_pictures(path, [Path(name) for name in leave_out])
    if not files:
        bag = next(find_bags(path), None)
        fix = f'Name one bag in it, such as {bag}.' if bag else 'Name a video by its own path.'
        raise RoadsightError(f'{path} holds no images and is not a bag. {fix}')
    return Pictures(
        path, {name: partial(read_rgb, file) for name, file in files.items()}, selection
    )

"""Lines as tools write them: our own `lines.jsonl`, and "CVAT for images"."""

import re
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from roadsight_core.datasets import WHOLE, Origin, files_by_name, parse_json, read_rows
from roadsight_core.errors import RoadsightError
from roadsight_core.images import IMAGE_SUFFIXES
from semline_ros.datasets.sample import InPixels, Layout, LineSample, numbers, polylines

JSONL_FILE = 'lines.jsonl'
CVAT_FILE = 'annotations.xml'


def lines_jsonl(file: Path) -> Layout:
    images = _images_near(file)
    samples, any_lanes = [], False
    for place, text in read_rows(file):
        row = parse_json(text, place)
        try:
            lanes = any(line.get('points') for line in row['lines'])
            lines = [
                line.get('points') or [line[key] for key in ('x1', 'y1', 'x2', 'y2')]
                for line in row['lines']
            ]
            name, stamp = row['frame'], row.get('stamp_ns')
        except (KeyError, TypeError, AttributeError) as error:
            raise RoadsightError(
                f'{place} needs a frame, and lines with points or x1, y1, x2, y2. Mend it.'
            ) from error
        if not isinstance(name, str) or not isinstance(stamp, int | None):
            raise RoadsightError(f'{place}: write frame in quotes and stamp_ns as a whole number.')
        truth = polylines([numbers(line, place, 2) for line in lines], place, lanes)
        samples.append(LineSample(name, images.get(name), InPixels(truth), stamp))
        any_lanes |= lanes
    return Layout(Origin(file.parent.name), {WHOLE: samples.copy}, any_lanes)


def cvat(file: Path) -> Layout:
    """Every polyline is a line, whatever its label."""
    try:
        document = ElementTree.parse(file).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise RoadsightError(f'{file} is not readable XML: {error}. Export it again.') from error
    if document.find('track') is not None:
        raise RoadsightError(f'{file} holds tracks. Export it as "CVAT for images".')
    frames = []
    for image in document.iterfind('image'):
        path = PurePosixPath(image.get('name', ''))
        name = str(path.with_suffix('') if path.suffix.lower() in IMAGE_SUFFIXES else path)
        points = [re.split('[,;]', line.get('points', '')) for line in image.iterfind('polyline')]
        frames.append((name, [numbers(line, f'{file}, image {name}', 2) for line in points]))
    lanes = any(len(line) > 2 for _, lines in frames for line in lines) or any(
        'lane' in line.get('label', '').lower() for line in document.iterfind('image/polyline')
    )
    images = _images_near(file)
    samples = [
        LineSample(name, images.get(name), InPixels(polylines(lines, file, lanes)))
        for name, lines in frames
    ]
    return Layout(Origin(file.parent.name), {WHOLE: samples.copy}, lanes)


def _images_near(file: Path) -> dict[str, Path]:
    folder = file.parent / 'images'
    return files_by_name(folder if folder.is_dir() else file.parent)

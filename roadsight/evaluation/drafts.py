"""Export the least certain frames with model-labelled drafts, for CVAT and for training."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hssn_ros.datasets.folders import CVAT_UNPAINTED
from hssn_ros.hierarchy import Hierarchy
from roadsight.evaluation.inputs import open_frames
from roadsight.evaluation.plan import Plan
from roadsight.evaluation.result import Result
from roadsight.evaluation.reviews import hierarchy_of
from roadsight.replay.folder import OutputFolder
from roadsight.replay.models import Parameters
from roadsight.replay.pictures import png
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array
from semline_ros.datasets.exported import CVAT_FILE
from semline_ros.lines import Lines

NOTE_FILE = 'README.txt'
LABELMAP_FILE = 'labelmap.txt'
NAMES_FILE = 'ImageSets/Segmentation/default.txt'
CLAIMS = (
    NOTE_FILE,
    CVAT_FILE,
    LABELMAP_FILE,
    NAMES_FILE,
    'images',
    'JPEGImages',
    'SegmentationClass',
)
CVAT_LANE_POINTS = 8  # few enough to drag into place


def export_drafts(plan: Plan, result: Result, folder: OutputFolder) -> int:
    """Write the first model's drafts, and return how many."""
    name, precision = plan.runs[0]
    frames = _chosen(plan, result)
    with Parameters(plan.parameters).load(name, plan.backend, precision, 0) as model:
        folder.clear()
        if hierarchy := hierarchy_of(model.bundle):
            count, kind = _masks(frames, model, hierarchy, folder), 'Segmentation mask 1.1'
        else:
            count, kind = _polylines(frames, model, folder), 'CVAT 1.1'
    note = (
        f'These labels are model-labelled drafts by {model.name}, on the frames where it was least '
        f"certain.\nCorrect them before training on them. In CVAT the format is '{kind}'.\n"
    )
    folder.write(NOTE_FILE, note.encode(errors='replace'))
    return count


def _chosen(plan: Plan, result: Result) -> Iterator[tuple[str, Array]]:
    places = result.summary['models'][0]['least_certain']
    for number, outcome in enumerate(result.inputs):
        wanted = {place['frame'] for place in places if place['input'] == outcome.path}
        if not wanted:
            continue
        path = Path(outcome.path)
        prefix = f'{number}-{path.stem}-' if len(result.inputs) > 1 else ''
        with ExitStack() as stack:
            source = open_frames(plan, path, stack)
            for frame in stack.enter_context(closing(source.frames())):  # type: ignore[type-var]
                if frame.name in wanted:
                    yield prefix + frame.name, frame.read(None).rgb
                    wanted.remove(frame.name)
                if not wanted:
                    break


def _masks(
    frames: Iterator[tuple[str, Array]], model: Any, hierarchy: Hierarchy, folder: OutputFolder
) -> int:
    level = hierarchy.levels[0]
    colors = {name: tuple(level.palette[leaf].tolist()) for leaf, name in enumerate(level.names)}
    # CVAT takes black for what is not painted.
    colors = ({} if (0, 0, 0) in colors.values() else {CVAT_UNPAINTED: (0, 0, 0)}) | colors
    if len(set(colors.values())) < len(colors):
        raise RoadsightError('Two classes share a colour. Give each its own in the class tree.')
    names = []
    for name, rgb in frames:
        folder.write(f'JPEGImages/{name}.png', png(rgb))
        folder.write(f'SegmentationClass/{name}.png', png(model(rgb).colors()))
        names.append(name)
    rows = [f'{name}:{red},{green},{blue}::' for name, (red, green, blue) in colors.items()]
    folder.write(LABELMAP_FILE, _text(['# label:color_rgb:parts:actions', *rows]))
    folder.write(NAMES_FILE, _text(names))
    return len(names)


def _polylines(frames: Iterator[tuple[str, Array]], model: Any, folder: OutputFolder) -> int:
    label = 'lane' if model.bundle.card.task == 'lanes' else 'line'
    root = ElementTree.Element('annotations')
    ElementTree.SubElement(root, 'version').text = '1.1'
    parent = root
    for tag in ('meta', 'task', 'labels', 'label', 'name'):
        parent = ElementTree.SubElement(parent, tag)
    parent.text = label
    count = 0
    for name, rgb in frames:
        folder.write(f'images/{name}.png', png(rgb))
        lines: Lines = model(rgb)
        width, height = map(str, lines.size)
        attributes = {'id': str(count), 'name': f'{name}.png', 'width': width, 'height': height}
        image = ElementTree.SubElement(root, 'image', attributes)
        for line in lines:
            last = len(line.polyline) - 1
            kept = {round(n * last / (CVAT_LANE_POINTS - 1)) for n in range(CVAT_LANE_POINTS)}
            points = ';'.join(f'{x:.2f},{y:.2f}' for x, y in line.polyline[sorted(kept)])
            shape = {'label': label, 'source': 'auto', 'occluded': '0', 'z_order': '0'}
            ElementTree.SubElement(image, 'polyline', shape, points=points)
        count += 1
    ElementTree.indent(root)
    folder.write(CVAT_FILE, ElementTree.tostring(root, 'utf-8', xml_declaration=True))
    return count


def _text(rows: list[str]) -> bytes:
    return ''.join(f'{row}\n' for row in rows).encode(errors='replace')

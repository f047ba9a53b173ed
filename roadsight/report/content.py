"""Choose what a result shows, on the page and in the terminal."""

import base64
from pathlib import Path
from typing import Any

from roadsight.evaluation.result import Result
from roadsight.evaluation.review import Review
from roadsight.report.page import Chart, Figure, Page, Picture, Section, Table, cell

Summary = dict[str, Any]

PERCENT_FIGURES = ('confidence', 'flicker', 'backed off', 'frames without lines', 'agreement')
HEADLINE_SCORES = 4


def page_of(result: Result) -> Page:
    summary, inputs = result.summary, result.inputs
    models = summary['models']
    tables = []
    if len(models) > 1 and len({model['task'] for model in models}) == 1:
        tables.append(side_by_side(models))
    if len(inputs) > 1:
        rows = [(each.path, each.frames, each.skipped, _state(each)) for each in inputs]
        tables.append(Table('Inputs', ('input', 'frames', 'skipped', 'state'), rows))
    axis = 'seconds' if inputs[0].timed else 'picture'
    if len(inputs) > 1:
        axis += ', one input after another'
    sections = [
        _section(model, review, axis, len(inputs) > 1)
        for model, review in zip(models, result.reviews, strict=True)
    ]
    title = Path(inputs[0].path).resolve().name if len(inputs) == 1 else f'{len(inputs)} inputs'
    return Page(title, result.facts(), summary['warnings'], tables, sections)


def side_by_side(models: list[Summary]) -> Table:
    """Every figure of every model, with 95% intervals."""
    figures = [model['scores'] | model['observed'] for model in models]
    rows = []
    for name in dict.fromkeys(name for each in figures for name in each):
        pairs = zip(figures, models, strict=True)
        cells = [_ranged(each.get(name), model['intervals'].get(name)) for each, model in pairs]
        rows.append([_label(name), *cells])
        if any(name in model.get('difference_intervals', ()) for model in models):
            gaps = [
                _ranged(each[name] - figures[0][name], model['difference_intervals'][name])
                for each, model in zip(figures[1:], models[1:], strict=True)
            ]
            rows.append([f'{name}, less the first', '', *gaps])
    title = 'Scores in %, with 95% intervals' if models[0]['scores'] else 'Without labels'
    return Table(title, ['', *(model['name'] for model in models)], rows)


def score_tables(model: Summary) -> list[Table]:
    """A scene model's scores by class, and what backing off gains."""
    tables = [
        Table(
            f'Level {name}',
            (name, 'IoU', 'recall', 'precision', 'pixels'),
            [(key, *figures.values()) for key, figures in level['classes'].items()],
        )
        for name, level in model.get('levels', {}).items()
    ]
    if model.get('back_off'):
        rows = [(name, *figures.values()) for name, figures in model['back_off'].items()]
        columns = ('certain label', '% of pixels', 'accuracy', 'accuracy of the class')
        tables.append(Table('Backing off', columns, rows))
    return tables


def _section(model: Summary, review: Review, axis: str, many: bool) -> Section:
    scores = list(model['scores'].items())
    shown = [*scores[:HEADLINE_SCORES], *model['observed'].items()]
    figures = [Figure(_label(name), value, model['intervals'].get(name)) for name, value in shown]
    section = Section(model['name'], model['backend'] or 'as recorded', figures, key=review.key())
    for name in (review.frame_score, 'confidence', 'latency ms'):
        if name in review.timeline and len(points := review.timeline[name].points) > 1:
            section.charts.append(Chart(f'Timeline: {_label(name)}', axis, points))
    section.gallery_title = (
        'Worst frames: the result, then the truth' if scores else 'Least certain frames'
    )
    for case in review.worst:
        place = f'{case["input"]}, {case["frame"]}' if many else case['frame']
        measure = review.frame_score if scores else 'confidence'
        images = [base64.b64decode(image) for image in case['images']]
        section.pictures.append(Picture(f'{place}: {measure} {cell(case["value"])}', images))
    section.tables = score_tables(model)
    if len(scores) > HEADLINE_SCORES:
        section.tables.append(Table('All scores', ('score', '%'), scores))
    if 'levels' in model:
        _add_finest_level(section, next(iter(model['levels'].values())))
    elif model.get('class_shares'):
        shares = sorted(model['class_shares'].items(), key=lambda pair: -pair[1])
        section.tables.append(Table('What was seen', ('class', '% of pixels'), shares))
    return section


def _add_finest_level(section: Section, level: Summary) -> None:
    curve = [(point['coverage'], point['accuracy']) for point in level['accuracy_against_coverage']]
    if curve:
        section.charts.append(
            Chart('Accuracy against coverage', '% of pixels, surest first', curve)
        )
    rows = [
        (name, *(100 * pixels / sum(row) for pixels in row))
        for name, row in zip(level['classes'], level['confusion'], strict=True)
        if sum(row)
    ]
    section.matrix = Table('', [*level['classes'], 'other'], rows)


def _label(name: str) -> str:
    return f'{name} %' if name in PERCENT_FIGURES else name


def _ranged(value: float | None, interval: Any) -> str:
    return (
        f'{cell(value)} ({cell(interval[0])} to {cell(interval[1])})' if interval else cell(value)
    )


def _state(outcome: Any) -> str:
    return 'failed' if outcome.error else 'partial' if outcome.partial else 'whole'

"""`roadsight eval`."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from roadsight.cli import options

SUMMARY_FILE = 'scores.json'
LIMIT_BREACHED = 3  # 1 is an error and 2 a wrong command line
_LABELS, _RESULTS, _MANY = 'Labels', 'Results', 'Many bags'


def _option(text: str, panel: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar='INPUT...', help='Data sets, bags, folders of bags, videos, images.'
        ),
    ],
    model: Annotated[list[str], typer.Option(help='A name or a folder. Repeat it to compare.')],
    backend: options.Backend = 'auto',
    precision: Annotated[
        list[str] | None, typer.Option(help='auto, fp32, fp16 or int8. Repeat it to compare.')
    ] = None,
    recorded: Annotated[
        str | None, typer.Option(help="Also score a live node's results on this topic.")
    ] = None,
    settings: options.Set = None,
    labels: Annotated[str | None, _option('A folder, a file or a topic.', _LABELS)] = None,
    legend: Annotated[
        str | None, _option('What mask ids mean: a labels.json, camvid or idd.', _LABELS)
    ] = None,
    split: Annotated[
        str | None, _option("A data set's train, val, test, trainval or all.", _LABELS)
    ] = None,
    topic: options.Topic = None,
    start: options.Start = 0,
    end: options.End = None,
    every: options.Every = 1,
    as_json: Annotated[bool, _option('Print everything as JSON.', _RESULTS, '--json')] = False,
    out: Annotated[
        Path | None, _option('A folder for report.html and scores.json.', _RESULTS)
    ] = None,
    fail_under: Annotated[
        list[str] | None,
        _option('Exit with 3 below this. Repeatable.', _RESULTS, metavar='[FIGURE=]VALUE'),
    ] = None,
    fail_over: Annotated[
        list[str] | None,
        _option('Exit with 3 above this. Repeatable.', _RESULTS, metavar='FIGURE=VALUE'),
    ] = None,
    drafts: Annotated[
        Path | None, _option('A folder for the least certain frames, model-labelled.', _RESULTS)
    ] = None,
    least_certain: Annotated[int, _option('How many such frames.', _RESULTS, min=1)] = 20,
    workers: Annotated[int, _option('Inputs at a time. 0: one for each core.', _MANY, min=0)] = 0,
    ray: Annotated[
        str | None, _option("A Ray cluster's address, auto or local.", _MANY, metavar='ADDRESS')
    ] = None,
) -> None:
    """Score models on data sets and recordings, with or without labels."""
    from roadsight.evaluation import fleet
    from roadsight.evaluation.drafts import CLAIMS, export_drafts
    from roadsight.evaluation.limits import Limit
    from roadsight.evaluation.plan import Plan
    from roadsight.replay.folder import OutputFolder
    from roadsight.replay.run import REPORT_FILE
    from roadsight.report.content import page_of

    limits = [Limit.parse(text, is_floor=True) for text in fail_under or ()]
    limits += [Limit.parse(text, is_floor=False) for text in fail_over or ()]
    plan = Plan(
        models=tuple(model),
        backend=backend,
        precisions=tuple(precision or ['auto']),
        labels=labels,
        legend=legend,
        split=split,
        topic=topic,
        recorded=recorded,
        selection=options.selection(start, end, every),
        parameters=options.parameters(settings),
        least_certain=least_certain,
    )
    plan.check()
    inputs = fleet.expand(paths)
    with ExitStack() as stack:
        # Both are opened first, so that a long job does not end at a folder it cannot write.
        folder = out and stack.enter_context(OutputFolder(out, [REPORT_FILE, SUMMARY_FILE], inputs))
        draft_folder = drafts and stack.enter_context(OutputFolder(drafts, CLAIMS, inputs))
        with options.progress('Frames' if len(inputs) == 1 and not ray else 'Inputs') as advance:
            result = fleet.evaluate(plan, inputs, workers, ray, advance)
        text = json.dumps(result.summary, indent=2, allow_nan=False)
        print(text) if as_json else _print(result)
        for warning in result.summary['warnings']:
            options.tell(f'Warning: {warning}')
        if folder:
            folder.clear()
            folder.write(SUMMARY_FILE, text.encode() + b'\n')
            folder.write(REPORT_FILE, page_of(result).html())
            options.tell(f'Report: {folder.path / REPORT_FILE}')
        if draft_folder:
            options.tell(f'Drafts: {export_drafts(plan, result, draft_folder)} in {drafts}')
    breaches = [line for limit in limits for line in limit.breaches(result.summary['models'])]
    for line in breaches:
        options.tell(f'Failed: {line}')
    if any(each.error for each in result.inputs):
        raise typer.Exit(1)
    raise typer.Exit(LIMIT_BREACHED if breaches else 0)


def _print(result: Any) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from roadsight.report.content import score_tables, side_by_side
    from roadsight.report.page import cell

    def text(value: Any) -> Text:
        return Text(options.printable(cell(value)))  # never read as markup

    models = result.summary['models']
    for line in (
        *result.facts(),
        *(f'{x["name"]}: {x["backend"]}' for x in models if x['backend']),
    ):
        print(options.printable(line))
    for content in (side_by_side(models), *(score_tables(models[0]) if len(models) == 1 else ())):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for place, name in enumerate(content.columns):
            table.add_column(text(name), justify='right' if place else 'left', overflow='fold')
        for row in content.rows:
            table.add_row(*map(text, row))
        print(f'\n{options.printable(content.title)}')
        Console().print(table)

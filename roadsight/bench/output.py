"""Show timings as a table, as JSON and as a plot."""

import platform
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from roadsight.bench.plan import Results
from roadsight.bench.timing import Row
from roadsight_core.files import atomic
from roadsight_core.machine import cores

LIBRARIES = ('numpy', 'onnxruntime', 'tensorrt', 'torch')
FIGURES = {
    'median_ms': 'Median ms',
    'p99_ms': '99% ms',
    'rate_hz': 'Hz',
    'cpu_cores': 'Cores',
    'memory_mb': 'MB',
    'startup_s': 'Start s',
}
TITLES = {
    'python': 'Python: from a frame to the final result',
    'run': 'roadsight run: result files only',
    'node': 'Nodes: from publishing to receiving; Hz under a 30 Hz camera',
    'peer': 'Peers: the network alone',
    'paper': "The papers' networks, eager",
}


def machine() -> dict[str, Any]:
    rows = Path('/proc/cpuinfo').read_text().splitlines()
    names = [row.partition(':')[2].strip() for row in rows if row.startswith('model name')]
    versions = {each.name.lower(): each.version for each in metadata.distributions()}
    return {
        'processor': names[0] if names else platform.machine(),
        'cores': cores(),
        'python': platform.python_version(),
        **{name: versions[name] for name in LIBRARIES if name in versions},
    }


def as_json(results: Results) -> dict[str, Any]:
    return {'machine': machine(), **asdict(results)}


def print_tables(results: Results) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(', '.join(f'{name} {value}' for name, value in machine().items()))
    for interface, title in TITLES.items():
        if rows := [row for row in results.rows if row.interface == interface]:
            console.print(_table(title, rows))
    for reason in results.skipped:
        console.print(f'Skipped {reason}')


def _table(title: str, rows: list[Row]) -> Table:
    cells = [
        {
            'Model': row.model,
            'Back end': f'{row.backend} {row.precision}',
            'Input': f'{row.size} {row.input}',
            **{name: _number(getattr(row, key)) for key, name in FIGURES.items()},
            **{f'{name} ms': _number(value) for name, value in row.stages_ms.items()},
            **{f'x {name}': _number(value) for name, value in row.times_as_fast.items()},
        }
        for row in rows
    ]
    columns = dict.fromkeys(name for row in cells for name, text in row.items() if text)
    table = Table(title=title, title_justify='left', box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(columns):
        table.add_column(Text(name), justify='left' if index < 3 else 'right', overflow='fold')
    for row in cells:
        table.add_row(*(Text(row.get(name, '')) for name in columns))
    return table


def _number(value: float | None) -> str:
    return '' if value is None else f'{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}'


def plot(results: Results, path: Path) -> None:
    """Draw each row's time a frame on a log scale, with a whisker to its 99th percentile."""
    from matplotlib.figure import Figure

    rows = results.rows
    figure = Figure(figsize=(10, 1.2 + 0.22 * len(rows)), layout='constrained')
    axes = figure.subplots()
    for interface, title in TITLES.items():
        places = [index for index, row in enumerate(rows) if row.interface == interface]
        times = [rows[index].median_ms or 1000 / (rows[index].rate_hz or 1) for index in places]
        tails = [(rows[n].p99_ms or time) - time for n, time in zip(places, times, strict=True)]
        if places:
            axes.errorbar(times, places, xerr=np.outer([0, 1], tails), fmt='o', label=title)
    labels = [f'{r.model}, {r.backend} {r.precision}, {r.size} {r.input}' for r in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=8, parse_math=False)
    axes.set(xscale='log', xlabel='ms a frame: median to 99th percentile', ylim=(len(rows), -1))
    axes.grid(which='both', alpha=0.25)
    figure.legend(loc='outside upper center', ncols=2, fontsize=8)
    with atomic(path) as partial:
        figure.savefig(partial)

"""`roadsight models`."""

import json
from typing import Annotated

import typer


def models(
    model: Annotated[
        str | None, typer.Argument(help='Show only this model: a name or a folder.')
    ] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print the cards as JSON.')] = False,
) -> None:
    """List the models, with their training data, terms and measured accuracy."""
    from roadsight_core.bundle import find_bundle, shipped_models

    bundles = [find_bundle(name) for name in ([model] if model else shipped_models())]
    if as_json:
        cards = [{'name': each.name, **each.card.model_dump(mode='json')} for each in bundles]
        print(json.dumps(cards, indent=2))
        return
    for bundle in bundles:
        card = bundle.card
        width, height = card.input_size
        typer.secho(f'{bundle.name}  ({card.task}, {width}x{height})', bold=True)
        rows = [('', card.description), ('trained on', '; '.join(card.training_data))]
        rows += [('licence', card.licence)]
        if not bundle.is_ready:
            rows.append(('first use', 'downloads DINOv2-S (88 MB), as does `roadsight fetch`'))
        for data_set, scores in card.scores.items():
            figures = ', '.join(f'{name} {value:g}' for name, value in scores.items())
            rows.append(('score', f'{data_set}: {figures}'))
        rows += [('weak spot', spot) for spot in card.weak_spots if model]
        for label, text in rows:
            if text:
                print(f'  {label}: {text}' if label else f'  {text}')

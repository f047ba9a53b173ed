"""Read YAML files into checked settings."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML, YAMLError

from roadsight_core.errors import RoadsightError

MAX_SETTINGS_BYTES = 1 << 20
MAX_SETTINGS_VALUES = 100_000


class Settings(BaseModel):
    """Settings that refuse a misspelt key."""

    model_config = ConfigDict(extra='forbid', frozen=True, allow_inf_nan=False)


S = TypeVar('S', bound=BaseModel)


def read_yaml(path: Path) -> Any:
    """Parse a YAML 1.2 file, in which `no` is a word and a repeated key is an error."""
    try:
        if path.stat().st_size > MAX_SETTINGS_BYTES:
            raise RoadsightError(f'{path} is over 1 MiB, too large for settings. Check the path.')
        data = YAML(typ='safe', pure=True).load(path.read_bytes())
    except OSError as error:
        raise RoadsightError(f'Cannot read {path}: {error.strerror}. Check the path.') from error
    except (YAMLError, RecursionError, ValueError, TypeError) as error:
        cause = ' '.join(str(error).split('To suppress')[0].split())
        raise RoadsightError(f'{path} is not valid YAML: {cause}') from error
    _refuse_runaway_aliases(data, path)
    return data


def write_yaml(path: Path, data: Any) -> None:
    """Write plain data in the order given."""
    yaml = YAML(typ='safe', pure=True)
    yaml.width = 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(data, path)


def check(kind: type[S], data: Any, source: object) -> S:
    """Validate `data`, naming `source` and the keys at fault."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        faults = '; '.join(
            f'{".".join(map(str, fault["loc"])) or "top level"}: {fault["msg"]}'
            for fault in error.errors()[:5]
        )
        raise RoadsightError(f'{source}: {faults}') from error


def _refuse_runaway_aliases(data: Any, path: Path) -> None:
    pending, seen = [data], 0
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending.extend(item.values() if isinstance(item, dict) else item)
            seen += len(item)
        if seen > MAX_SETTINGS_VALUES:
            raise RoadsightError(
                f'{path} has a cycle of aliases or over {MAX_SETTINGS_VALUES} values. '
                'Write the values out.'
            )

"""Turn messages held as plain data into rclpy's."""

import importlib
from array import array
from functools import cache
from typing import Any

from roadsight_core.messages import Fields


@cache
def message_class(type_name: str) -> Any:
    """Return the class of `package/msg/Name`, or None if that package is not installed."""
    package, *_, name = type_name.split('/')
    try:
        return getattr(importlib.import_module(f'{package}.msg'), name, None)
    except ImportError:
        return None


def to_rclpy(kind: Any, fields: Fields) -> Any:
    """Return a message of class `kind` that holds `fields`."""
    return _fill(kind(), fields)


def _fill(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        if isinstance(value, dict):
            _fill(getattr(message, name), value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            kind = _item_class(message.__class__, name)
            getattr(message, name).extend(_fill(kind(), item) for item in value)
        elif name == 'data' and isinstance(message.data, array):
            # The one copy. Assigning would check each byte, or copy again, by distribution.
            message.data.frombytes(value)
        else:
            setattr(message, name, value)
    return message


@cache
def _item_class(kind: Any, field: str) -> Any:
    sequence = kind.get_fields_and_field_types()[field]
    return message_class(sequence.removeprefix('sequence<').removesuffix('>'))

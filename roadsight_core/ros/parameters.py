"""Declare a settings class as ROS parameters, and check changes against it."""

import difflib
from array import array
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from roadsight_core.errors import RoadsightError
from roadsight_core.ros.settings import READ_AT_CONFIGURE
from roadsight_core.settings import Settings, check

S = TypeVar('S', bound=Settings)


def declare(node: Node, kind: type[S]) -> S:
    """Declare each field of `kind`, and return the values that the node was started with."""
    given = node._parameter_overrides  # rclpy has no public view of those that are not declared
    for name in given.keys() - kind.model_fields.keys():
        # Others may be meant for other nodes, by a wildcard.
        for likely in difflib.get_close_matches(name, kind.model_fields, n=1, cutoff=0.8):
            node.get_logger().warning(f"There is no parameter '{name}'. Did you mean '{likely}'?")
    settings = check(kind, _values(given.values(), kind), 'Parameter')
    for name, field in kind.model_fields.items():
        default = list(field.default) if isinstance(field.default, tuple) else field.default
        try:
            node.declare_parameter(name, default, _descriptor(name, field))
        except ParameterException as error:
            raise RoadsightError(str(error)) from error
    return settings


def changed(settings: S, parameters: list[Parameter], configured: bool) -> S:
    """Return `settings` with a change made, or raise with why it cannot be."""
    values = _values(parameters, type(settings))
    for name, value in values.items():
        if value is None:  # rclpy would undeclare it for good
            raise RoadsightError(f'{name} cannot be unset while the node runs. Give it a value.')
        if configured and name in READ_AT_CONFIGURE and value != getattr(settings, name):
            raise RoadsightError(f'{name} is read when the node is configured. Clean it up first.')
    return check(type(settings), settings.model_dump() | values, 'Parameter')


def _values(parameters: Iterable[Parameter], kind: type[Settings]) -> dict[str, Any]:
    return {
        one.name: list(one.value) if isinstance(one.value, array) else one.value
        for one in parameters
        if one.name in kind.model_fields
    }


def _descriptor(name: str, field: FieldInfo) -> ParameterDescriptor:
    # Typed by the settings class, which takes `max_rate:=10` where rclpy would demand 10.0.
    descriptor = ParameterDescriptor(description=field.description or '', dynamic_typing=True)
    if name in READ_AT_CONFIGURE:
        descriptor.additional_constraints = 'Read when the node is configured.'
    bounds = [
        getattr(rule, key) for key in ('ge', 'le') for rule in field.metadata if hasattr(rule, key)
    ]
    if len(bounds) == 2 and field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=bounds[0], to_value=bounds[1])]
    elif len(bounds) == 2:
        low, high = map(float, bounds)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor

"""Hold our code and the fake to NVIDIA's real TensorRT bindings."""

import ast
import enum
import importlib.util
import inspect
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
import tensorrt

from roadsight_core.backends import UnavailableError, trt
from roadsight_core.backends.trt.builder import build_plan
from roadsight_core.backends.trt.library import TensorRT
from tests.support.gpu.libraries import HERE


def public(thing):
    return [name for name in dir(thing) if not name.startswith('_')]


def overloads(function):
    """Return the arguments of each overload, as names and whether they have a default."""
    found = []
    for arguments in re.findall(r'\w+\((self: .*)\) -> ', function.__doc__):
        each = re.split(r', (?=\w+: )', arguments)
        found.append([(text.partition(':')[0], ' = ' in text) for text in each])
    return found


def assert_callable_alike(fake, real):
    ours = list(inspect.signature(fake).parameters)
    assert any(
        [name for name, _ in theirs[: len(ours)]] == ours
        and all(optional for _, optional in theirs[len(ours) :])
        for theirs in overloads(real)
    ), f'{fake.__qualname__}{ours} is none of {overloads(real)}'


def assert_offered(fake, real):
    for name in fake.__members__ if isinstance(fake, enum.EnumMeta) else public(fake):
        ours, theirs = getattr(fake, name), getattr(real, name)
        if inspect.isclass(ours):
            assert_offered(ours, theirs)
        elif inspect.isfunction(ours) and inspect.isfunction(theirs):
            assert inspect.signature(ours) == inspect.signature(theirs)
        elif inspect.isfunction(ours):
            assert_callable_alike(ours, theirs)
        elif inspect.ismemberdescriptor(ours):
            assert theirs.fset, f'{name} cannot be set'
    if not isinstance(fake, enum.EnumMeta) and inspect.isfunction(fake.__init__):
        assert_callable_alike(fake.__init__, real.__init__)


def test_the_fake_offers_only_what_tensorrt_has():
    assert 'tensorrt_bindings' in tensorrt.Builder.__module__
    spec = importlib.util.spec_from_file_location('fake', HERE / 'fake_tensorrt' / 'tensorrt.py')
    fake = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(fake)
    assert {'Builder', 'Runtime', 'IExecutionContext'} < set(public(fake))
    assert_offered(fake, tensorrt)


def test_the_signature_check_notices_a_wrong_argument():
    with pytest.raises(AssertionError):
        assert_callable_alike(
            lambda self, name: None, tensorrt.IExecutionContext.set_tensor_address
        )


def test_every_name_in_our_source_exists():
    names = {
        match[1]
        for path in Path(trt.__file__).parent.glob('*.py')
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and (match := re.fullmatch(r'(?:trt|[\w.]*\.module)\.([\w.]+)', ast.unparse(node)))
    }
    assert {'BuilderFlag.TF32', 'Runtime', 'ILogger.Severity.WARNING'} < names
    for name in names:
        reduce(getattr, name.split('.'), tensorrt)


def test_real_values_convert_as_we_expect():
    assert tuple(tensorrt.Dims([1, 2, 3])) == (1, 2, 3)
    assert np.dtype(tensorrt.nptype(tensorrt.DataType.UINT8)) == np.uint8
    assert int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED) in (0, 1)


def test_our_logger_keeps_warnings_and_errors():
    library = TensorRT(0)
    library.log.clear()
    for name in ('VERBOSE', 'INFO', 'WARNING', 'ERROR'):
        severity = getattr(tensorrt.ILogger.Severity, name)
        tensorrt.ILogger.log(library.logger, severity, name)  # through the C++ side
    assert library.log.lines() == ['WARNING', 'ERROR']
    assert library.identity()['tensorrt'] == tensorrt.__version__


def test_the_real_type_error_becomes_advice():
    library = TensorRT(0)
    with pytest.raises(UnavailableError, match=r'CUDA did not start. The driver offers CUDA 12\.6'):
        build_plan(library, b'', 1024)
    with pytest.raises(UnavailableError, match='CUDA did not start'):
        library.start(tensorrt.Runtime)

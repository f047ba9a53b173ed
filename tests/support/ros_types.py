"""Generate real LabelInfo and TFMessage types, which have no wheel, with ROS's own generators.

They are built once, into the virtual environment but off its import path, so that tests can start
nodes with them and without them.
"""

import ctypes
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from roadsight_core.messages import TF_MESSAGE, VISION_DEFINITIONS

DEFINITIONS = {**VISION_DEFINITIONS, TF_MESSAGE: 'geometry_msgs/TransformStamped[] transforms\n'}
DEPENDENCIES = {'vision_msgs': 'std_msgs', 'tf2_msgs': 'geometry_msgs'}
INSTALLED = all(importlib.util.find_spec(package) for package in DEPENDENCIES)  # a sourced ROS
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project({package})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package({dependency} REQUIRED)
rosidl_generate_interfaces({package} {files} DEPENDENCIES {dependency})
ament_package()
"""
PACKAGE_XML = """<package format="3"><name>{package}</name><version>0.0.0</version>
<description>For tests</description><maintainer email="roadsight@example.org">roadsight</maintainer>
<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>
"""


@cache
def generated_types():
    """Make the types importable here, and return the environment that does so for a child."""
    if INSTALLED:
        return {}
    if not (shutil.which('cmake') and shutil.which('c++')):
        pytest.skip('generating LabelInfo and TFMessage needs cmake and a C++ compiler')
    key = repr((DEFINITIONS, np.__version__, importlib.metadata.version('ros-rclpy')))
    root = Path(sys.prefix) / 'test-types' / hashlib.sha256(key.encode()).hexdigest()[:12]
    root.parent.mkdir(exist_ok=True)
    with FileLock(root.with_suffix('.lock')):
        if not (root / 'done').exists():
            _build(root)
    libraries = root / 'install' / 'lib'
    modules = next(libraries.glob('python*/*-packages'))
    sys.path.append(str(modules))
    # Type support is opened by name, and a running process cannot change its library path.
    for library in libraries.glob('*.so'):
        ctypes.CDLL(str(library))
    return {
        'PYTHONPATH': os.pathsep.join(filter(None, [os.environ.get('PYTHONPATH'), str(modules)])),
        'LD_LIBRARY_PATH': f'{libraries}{os.pathsep}{os.environ.get("LD_LIBRARY_PATH", "")}',
    }


def _build(root):
    shutil.rmtree(root, ignore_errors=True)
    prefix = _mended_prefix(root / 'prefix')
    environment = os.environ | {'AMENT_PREFIX_PATH': str(prefix), 'CMAKE_PREFIX_PATH': str(prefix)}
    for package, dependency in DEPENDENCIES.items():
        source, build = root / 'source' / package, root / 'build' / package
        (source / 'msg').mkdir(parents=True)
        files = []
        for name, definition in DEFINITIONS.items():
            if name.startswith(package):
                files.append(f'{name.removeprefix(package + "/")}.msg')
                (source / files[-1]).write_text(definition)
        fields = {'package': package, 'dependency': dependency, 'files': ' '.join(files)}
        (source / 'CMakeLists.txt').write_text(CMAKE_LISTS.format(**fields))
        (source / 'package.xml').write_text(PACKAGE_XML.format(**fields))
        options = {
            'CMAKE_INSTALL_PREFIX': root / 'install',
            'CMAKE_INSTALL_RPATH': '$ORIGIN',
            'Python3_EXECUTABLE': sys.executable,
            'BUILD_TESTING': 'OFF',
        }
        for arguments in (
            ['-S', source, '-B', build, *(f'-D{key}={value}' for key, value in options.items())],
            ['--build', build, '--parallel', '2', '--target', 'install'],
        ):
            run = subprocess.run(
                ['cmake', *arguments], env=environment, capture_output=True, text=True
            )
            assert run.returncode == 0, run.stdout[-2000:] + run.stderr[-4000:]
    for folder in ('prefix', 'source', 'build'):
        shutil.rmtree(root / folder)
    (root / 'done').touch()


def _mended_prefix(prefix):
    """Mirror the environment, replacing the wheel builder's paths in its CMake files."""
    shutil.copytree(Path(sys.prefix) / 'share', prefix / 'share')
    for folder in ('bin', 'include', 'lib', 'lib64', 'tools'):
        (prefix / folder).symlink_to(Path(sys.prefix) / folder)
    ours = {
        r'/lib/python[^";]*/numpy/[^";]*include': np.get_include(),
        r'/include/python[\d.]+': sysconfig.get_path('include'),
        '': sys.prefix,
    }
    for file in prefix.glob('share/**/*.cmake'):
        text = file.read_text()
        for tail, path in ours.items():
            text = re.sub(r'/opt/python/cp\d+-cp\d+' + tail, path, text)
        file.write_text(text)
    return prefix

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ('roadsight', 'roadsight_core', 'semline_ros', 'hssn_ros')
# Import everything that is not for training or ROS, where neither torch nor rclpy can be had.
WITHOUT_TORCH_OR_ROS = """
import importlib, pathlib, sys
sys.modules.update(torch=None, rclpy=None)
for package in sys.argv[1:]:
    for file in pathlib.Path(package).rglob('*.py'):
        parts = file.with_suffix('').parts
        if not {'training', 'ros', 'node', 'live', 'torch_backend', 'torch_operators'} & {*parts}:
            importlib.import_module('.'.join(parts).removesuffix('.__init__'))
"""


def python(*arguments, **options):
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_the_rest_imports_without_torch_or_ros():
    python('-c', WITHOUT_TORCH_OR_ROS, *PACKAGES, cwd=ROOT)


def test_an_installed_copy_has_its_models_and_its_programs(tmp_path):
    source, prefix = tmp_path / 'source', tmp_path / 'prefix'
    for folder in (*PACKAGES, 'config', 'launch', 'models', 'resource', 'scripts'):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns('__pycache__')
        )
    for file in ('setup.py', 'package.xml'):
        shutil.copy(ROOT / file, source)
    # As colcon installs an ament_python package.
    layout = f'--install-lib={prefix}/lib/python', f'--install-data={prefix}'
    flat = '--single-version-externally-managed', f'--record={tmp_path}/record', '--no-compile'
    python('setup.py', 'install', *layout, f'--install-scripts={prefix}/bin', *flat, cwd=source)
    assert (prefix / 'share/ament_index/resource_index/packages/roadsight').is_file()
    assert (prefix / 'share/roadsight/launch/roadsight.launch.py').is_file()
    assert (prefix / 'lib/python/roadsight/report/report.html.j2').is_file()
    for node in ('semline_node', 'hssn_node'):
        assert os.access(prefix / 'lib/roadsight' / node, os.X_OK)
    where = "import roadsight; print(roadsight.load('road-fast', 'onnxruntime').bundle.folder)"
    environment = os.environ | {'PYTHONPATH': str(prefix / 'lib/python')}
    folder = python('-c', where, cwd=tmp_path, env=environment).strip()
    assert folder == str(prefix / 'share/roadsight/models/road-fast')

"""Follow docs/jetson.md beside the Python, NumPy and OpenCV of each JetPack."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SYSTEMS = {
    'jetpack6': ('3.10', 'numpy==1.21.5', 'opencv-python-headless==4.5.4.60'),
    'jetpack7': ('3.12', 'numpy==1.26.4', 'opencv-python-headless==4.6.0.66'),
}
INSTALLED = """
import cv2, importlib.util, numpy
print(numpy.__version__, numpy.__file__, cv2.__version__, cv2.__file__)
print(importlib.util.find_spec('torch'))
"""
USE = """
import cv2, os, roadsight, sys
from roadsight_core.render import Drive
rgb = Drive(5)[0].rgb
cv2.imwrite('frame.png', rgb[..., ::-1])
assert roadsight.__file__.startswith(sys.prefix)
assert roadsight.load('road-fast')(rgb).labels().shape == rgb.shape[:2]
assert os.access(f'{sys.prefix}/lib/roadsight/hssn_node', os.X_OK)
assert os.path.isfile(f'{sys.prefix}/share/ament_index/resource_index/packages/roadsight')
"""


def find_python(version):
    from_pyenv = Path.home().glob(f'.pyenv/versions/{version}.*/bin/python')
    return next(from_pyenv, None) or shutil.which(f'python{version}')


@pytest.mark.slow
@pytest.mark.parametrize('jetpack', SYSTEMS)
def test_the_install_keeps_numpy_and_opencv_and_a_model_runs(jetpack, tmp_path):
    version, *packages = SYSTEMS[jetpack]
    python = find_python(version) or pytest.skip(f'Python {version} is not installed')
    venv, system = tmp_path / 'venv', tmp_path / 'system'
    clone = shutil.copytree(
        ROOT, tmp_path / 'clone', ignore=shutil.ignore_patterns('.*', 'build', 'out', 'runs')
    )
    variables = os.environ | {'PATH': f'{venv}/bin:{os.environ["PATH"]}', 'PYTHONPATH': ''}

    def run(*command, cwd=tmp_path):
        options = {'cwd': cwd, 'env': variables, 'stdout': subprocess.PIPE, 'text': True}
        return subprocess.run(command, check=True, **options).stdout

    # The system's packages come after the venv's own on the path, as with --system-site-packages.
    run(python, '-m', 'venv', venv)
    run('pip', 'install', '--no-compile', '--target', system, *packages)
    (venv / 'lib' / f'python{version}' / 'site-packages' / 'system.pth').write_text(str(system))
    before = run('python', '-c', INSTALLED)
    commands = re.findall(r'^pip install .*', (ROOT / 'docs' / 'jetson.md').read_text(), re.M)
    for command in commands:
        run('sh', '-c', command.replace('jetpack6', jetpack) + ' --no-compile', cwd=clone)
    assert run('python', '-c', INSTALLED) == before and before.endswith('None\n')

    run('python', '-c', USE)
    run('roadsight', 'run', 'frame.png', '--out', 'results')
    assert (tmp_path / 'results' / 'lanes-fast' / 'lines.jsonl').is_file()
    card = shutil.copytree(ROOT / 'models' / 'lanes-fast', tmp_path / 'lanes') / 'card.yaml'
    card.write_text(re.sub('precisions: .*', 'precisions: [fp16, int8]', card.read_text()))
    assert 'int8' in run('roadsight', 'export', 'lanes', '--int8', 'frame.png', '--out', 'int8')

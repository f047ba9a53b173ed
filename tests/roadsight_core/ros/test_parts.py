"""The parts of a node that need no running one."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from roadsight_core.backends import BackendOptions
from roadsight_core.ros import dds
from roadsight_core.ros.health import ERROR, WARN, Health, RateLimit
from semline_ros.settings import SemlineSettings


@pytest.mark.parametrize(('camera', 'limit'), [(30, 10), (30, 20), (30, 30), (25, 15), (5, 10)])
def test_the_rate_limit_holds_its_mean_whatever_the_camera(camera, limit):
    times = np.arange(20 * camera) / camera + np.random.default_rng(0).normal(0, 0.001, 20 * camera)
    gate = RateLimit()
    assert sum(gate.allows(now, limit) for now in times) / 20 == pytest.approx(
        min(camera, limit), rel=0.02
    )


def test_a_problem_of_every_frame_is_logged_once_and_the_worst_comes_first():
    logged = []
    health = Health(lambda level, text: logged.append(text))
    health.report('pitch', WARN, 'tilted')
    for index in range(100):
        health.report('frame', ERROR, f'bad {index}')
    assert logged == ['tilted', 'bad 0']
    assert [problem.text for problem in health.problems()] == ['bad 99', 'tilted']


def test_parameters_reach_the_back_end_and_the_graph():
    chosen = {'backend': 'tensorrt', 'precision': 'int8', 'threads': 3, 'device': 1}
    chosen |= {'workspace_mib': 64, 'mapped_memory': True}
    settings = SemlineSettings(**chosen, engine_cache='/engines', kappa=0)
    assert settings.backend_options() == BackendOptions(**chosen, engine_cache=Path('/engines'))
    assert SemlineSettings().backend_options() == BackendOptions()
    assert settings.thresholds({'kappa': 0.3, 'min_score': 0.4}) == {'kappa': 0, 'min_score': 0.4}


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dds, 'os', SimpleNamespace(environ={}))
    monkeypatch.setattr(shutil, 'disk_usage', lambda path: SimpleNamespace(free=1 << 30))
    return dds.os.environ


@pytest.mark.parametrize(
    ('given', 'variable', 'uses_udp'),
    [
        ({'ROS_DISTRO': 'kilted'}, 'FASTDDS', True),
        ({'ROS_DISTRO': 'humble', 'ROS_LOCALHOST_ONLY': '1'}, 'FASTRTPS', False),
        ({'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST'}, 'FASTDDS', False),
    ],
)
def test_the_profile_never_opens_the_network_to_a_confined_ros(
    environment, given, variable, uses_udp
):
    environment.update(given)
    dds.use_large_image_profile()
    assert (
        'UDPv4' in Path(environment[f'{variable}_DEFAULT_PROFILES_FILE']).read_text()
    ) == uses_udp


@pytest.mark.parametrize('own', dds.PROFILE_VARIABLES + dds.OTHER_VARIABLES)
def test_a_users_own_dds_variable_is_left_alone(environment, own):
    environment[own] = 'theirs'
    dds.use_large_image_profile()
    assert environment == {own: 'theirs'}


def test_a_profile_in_the_working_folder_is_left_alone(environment, tmp_path):
    (tmp_path / 'DEFAULT_FASTRTPS_PROFILES.xml').touch()
    dds.use_large_image_profile()
    assert environment == {}


def test_a_containers_small_shared_memory_is_not_filled(environment, monkeypatch):
    monkeypatch.setattr(shutil, 'disk_usage', lambda path: SimpleNamespace(free=64 << 20))
    dds.use_large_image_profile()
    assert environment == {}

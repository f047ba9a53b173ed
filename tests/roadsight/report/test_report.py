"""The report, as a real browser shows it."""

import json
import re
import shutil
import subprocess
from html import unescape

import pytest

from roadsight_core.settings import read_yaml, write_yaml
from tests.support.bags import camera_rows, write_bag
from tests.support.command import roadsight, save
from tests.support.paint_models import street

STREET, IDS = street()
MARKUP = '<img src=x id=injected>&amp;"{{7*7}}'
# Reports allow no script, so this one measures a copy without that rule.
PROBE = """<script>addEventListener('load', () => {
  const video = document.querySelector('video');
  document.title = JSON.stringify({
    text: document.body.innerText,
    injected: !!document.getElementById('injected'),
    images: [...document.images].map(image => image.naturalWidth),
    video: video && video.videoWidth,
    charts: [...document.querySelectorAll('svg path')].map(path => path.getTotalLength()),
    overflow: document.documentElement.scrollWidth > innerWidth,
  });
})</script>"""


def shown(report, tmp_path):
    chromium = shutil.which('chromium') or shutil.which('google-chrome')
    if not chromium:
        pytest.skip('needs Chromium')
    page = tmp_path / 'alone.html'
    page.write_text(report.read_text().replace("default-src 'none';", '') + PROBE)
    flags = (
        '--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync '
        '--disable-background-networking --disable-component-update --dump-dom'
    )
    command = [chromium, *flags.split(), '--host-resolver-rules=MAP * ~NOTFOUND']
    command += [f'--user-data-dir={tmp_path / "profile"}', page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(unescape(re.search('<title>(.*?)</title>', dom)[1]))


@pytest.fixture
def scored_report(tmp_path, paint_scenes):
    model = shutil.copytree(paint_scenes, tmp_path / f'model {MARKUP}')
    card = json.dumps(read_yaml(model / 'card.yaml'))
    write_yaml(model / 'card.yaml', json.loads(card.replace('"bus"', json.dumps(f'bus {MARKUP}'))))
    bag = write_bag(tmp_path / f'bag {MARKUP}', camera_rows([STREET] * 30, f'/topic {MARKUP}'))
    for index in (0, 25):
        save(tmp_path / f'labels/{index}.png', IDS)
    roadsight(
        'eval', bag, '--labels', tmp_path / 'labels', '--model', model, '--out', tmp_path / 'out'
    )
    return tmp_path / 'out/report.html'


def test_the_page_needs_no_other_file_and_holds_no_markup_of_users(scored_report):
    html = scored_report.read_text()
    assert MARKUP not in html and '<script' not in html
    assert {x[:5] for x in re.findall('(?:src|href)="([^"]*)', html)} == {'data:'}


def test_chromium_shows_scores_pictures_and_names_as_text(tmp_path, scored_report):
    page = shown(scored_report, tmp_path)
    assert not page['injected'] and not page['overflow']
    for words in ('model', 'bag', '/topic', 'bus'):
        assert f'{words} {MARKUP}' in page['text']
    for words in ('class mIoU\n100.0', 'Matched 2 of 2', 'Timeline', 'Confusion', 'Worst frames'):
        assert words in page['text']
    assert page['images'] == [STREET.shape[1]] * 4  # two frames, each beside its truth
    assert page['charts'][0] > 100


def test_chromium_plays_the_overlay(tmp_path, paint_scenes):
    bag = write_bag(tmp_path / 'bag', camera_rows([STREET[:63, :127]] * 3))
    roadsight('run', bag, '--model', paint_scenes, '--out', tmp_path / 'out')
    assert shown(tmp_path / 'out/report.html', tmp_path)['video'] == 128

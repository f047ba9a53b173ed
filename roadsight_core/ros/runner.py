"""A configured node's model, and the threads that take a frame from pixels to messages."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import cv2

from roadsight_core.backends import Backend, CancelledError, DeviceLostError, open_backend
from roadsight_core.bundle import Bundle
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Array, Region, Size
from roadsight_core.messages import Builders, Header, Topic
from roadsight_core.model import Model, View
from roadsight_core.ros.convert import to_rclpy
from roadsight_core.ros.feed import CameraFeed, Capture
from roadsight_core.ros.health import ERROR, WARN, FreezeWatch, Health, RateLimit
from roadsight_core.ros.settings import NodeSettings
from roadsight_core.ros.worker import STOP_TIMEOUT, NewestWorker

OVERDUE = 5.0  # seconds on one frame that are an error
# rclpy holds up every thread while it sends. Pictures that send slowly, as they do to a viewer that
# is frozen or far away, therefore rest for many times as long.
PROMPT_SEND, REST_FACTOR, LONGEST_REST = 0.015, 30, 10.0


class Owner(Protocol):
    """What a runner needs of its node."""

    settings: Any
    health: Health
    feed: CameraFeed

    def make_model(self, bundle: Bundle, backend: Backend) -> Model[Any]: ...
    def builders(self, result: Any, header: Header, rgb: Callable[[], Array]) -> Builders: ...
    def announce(self, text: str) -> None: ...
    def fail(self, error: Exception) -> None: ...
    def age_of(self, header: Header) -> float: ...


class Runner:
    """Loads the model, computes results and draws pictures, each on a thread of its own.

    The executor's thread only hands frames over, so that services, parameters and diagnostics
    answer during an engine build, a slow frame or a hung one.
    """

    def __init__(
        self, owner: Owner, bundle: Bundle, topics: dict[str, Topic], publishers: dict[str, Any]
    ) -> None:
        self.bundle = bundle
        self.publishers = publishers
        self.model: Model[Any] | None = None
        self._owner, self._health = owner, owner.health
        self._per_frame = {name: topics[name] for name in publishers if not topics[name].latched}
        self._rate_limit, self._freeze_watch = RateLimit(), FreezeWatch()
        self._results = NewestWorker('results', self._guarded(self._process))
        self._pictures = NewestWorker('pictures', self._guarded(self._show))
        self._rested_at: dict[str, float] = {}
        self._cancel = threading.Event()
        self._started, self._progress = time.monotonic(), ''
        self._early: Capture | None = None
        self._loading = threading.Lock()
        self._loader = threading.Thread(target=self._load, name='loader', daemon=True)
        self._loader.start()

    @property
    def needed_size(self) -> Size:
        return Region(*self._owner.settings.region).needs(self.bundle.card.input_size)

    def read_topics(self) -> list[str]:
        return [name for name in self._per_frame if self.publishers[name].get_subscription_count()]

    def offer(self, capture: Capture) -> None:
        self._health.count('received')
        if not self.read_topics():
            return
        if not self._rate_limit.allows(capture.arrived, self._owner.settings.max_rate):
            self._health.count('dropped_rate_limit')
            return
        with self._loading:
            if self.model is None:
                pushed_out, self._early = self._early is not None, capture
            else:
                pushed_out = self._results.offer(capture)
        if pushed_out:
            self._health.count('dropped_busy')

    def pause(self) -> None:
        """Drop what is waiting."""
        self._early = None
        self._results.offer(None)
        self._pictures.offer(None)
        self._freeze_watch = FreezeWatch()

    def check(self) -> None:
        """Report a slow start, a fall to the CPU or a frame that hangs."""
        model, waited = self.model, time.monotonic() - self._started
        if model is None:
            slow = self._progress or waited > OVERDUE
            text = f'Loading {self.bundle.name} for {waited:.0f} s. {self._progress}'.strip()
        else:
            slow, text = model.backend.degraded, f'Running on {model.backend.describe()}'
        self._health.report('backend', WARN, text if slow else '')
        hung = self._results.busy_for > OVERDUE
        text = f'A frame has taken over {OVERDUE:.0f} s. Check the GPU, and restart the node.'
        self._health.report('overdue', ERROR, text if hung else '')

    def close(self) -> None:
        self._cancel.set()
        self._loader.join(STOP_TIMEOUT)
        stopped = [worker.stop() for worker in (self._results, self._pictures)]
        with self._loading:
            if self.model is not None and all(stopped):
                self.model.close()

    def _load(self) -> None:
        options = self._owner.settings.backend_options(
            progress=self._on_progress, cancel=self._cancel
        )
        try:
            model = self._owner.make_model(self.bundle, open_backend(self.bundle, options))
        except CancelledError:
            return
        except Exception as error:
            self._owner.fail(error)
            return
        with self._loading:
            if self._cancel.is_set():
                model.close()
                return
            self.model = model
            self._results.offer(self._early)
            self._early = None
        self._owner.announce(f'{self.bundle.name} runs on {model.backend.describe()}')

    def _on_progress(self, text: str) -> None:
        if not self._progress or self.model is not None:
            self._owner.announce(text)  # the lines in between go out through `check`
        self._progress = text

    def _guarded(self, work: Callable[[Any], object]) -> Callable[[Any], None]:
        def guarded(item: Any) -> None:
            try:
                work(item)
            except DeviceLostError as error:
                self._owner.fail(error)
            except Exception as error:  # whatever one frame does, the next must be answered
                if not self._cancel.is_set():
                    cause = error if isinstance(error, RoadsightError) else repr(error)
                    self._health.count('dropped_bad')
                    self._health.report('frame', ERROR, f'Dropped a frame: {cause}')

        return guarded

    def _process(self, capture: Capture) -> None:
        model, settings, started = self.model, self._owner.settings, time.monotonic()
        assert model is not None  # frames are offered only once it is loaded
        view = self._view(model, capture, settings)
        prepared = time.monotonic()
        result = model.infer(view)
        inferred = time.monotonic()
        builders = self._owner.builders(
            result, capture.header, lambda: capture.picture(settings).rgb
        )
        read = self.read_topics()
        pictures = {name: builders[name] for name in read if self._per_frame[name].for_viewers}
        sending = self._publish({name: builders[name] for name in read if name not in pictures})
        if pictures:
            self._pictures.offer(pictures)
        done = time.monotonic()
        self._health.count('processed')
        self._health.soften('frame')
        self._health.time(
            model=inferred - prepared,
            own=done - started - (inferred - prepared) - sending,
            publish=sending,
            latency=done - capture.arrived,
            age=self._owner.age_of(capture.header),
        )

    def _view(self, model: Model[Any], capture: Capture, settings: NodeSettings) -> View:
        model.region = Region(*settings.region)
        model.thresholds = settings.thresholds(self.bundle.card.thresholds)
        picture = capture.picture(settings, self._owner.feed.needed_size)
        view = model.prepare(picture.pixels, picture.size)
        if picture.is_bgr:
            view = replace(view, pixels=cv2.cvtColor(view.pixels, cv2.COLOR_BGR2RGB))
        unchanged_for = self._freeze_watch.unchanged_for(view.pixels, capture.arrived)
        fault = ''
        if view.blank:
            fault = 'The picture is blank. Check for a covered lens or a wrong exposure.'
        elif 0 < settings.frozen_after < unchanged_for:
            fault = 'The camera is frozen: its frames are identical. Restart its driver.'
        self._health.report('picture', ERROR, fault)
        self._health.report('bit_depth', WARN, picture.warning)
        return view

    def _show(self, builders: Builders) -> None:
        for name, build in builders.items():
            if time.monotonic() >= self._rested_at.get(name, 0):
                excess = self._publish({name: build}) - PROMPT_SEND
                self._rested_at[name] = time.monotonic() + min(REST_FACTOR * excess, LONGEST_REST)

    def _publish(self, builders: Builders) -> float:
        """Build and send each message, and return the seconds that the sending took."""
        sending = 0.0
        for name, build in builders.items():
            publisher = self.publishers[name]
            message = to_rclpy(publisher.msg_type, build())
            started = time.monotonic()
            publisher.publish(message)
            sending += time.monotonic() - started
        return sending

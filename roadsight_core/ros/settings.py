"""The parameters that both nodes have. A field's default, range and text are stated only here."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from roadsight_core.backends import BACKENDS, PRECISIONS, BackendOptions
from roadsight_core.encodings import DecodeOptions, layout_of
from roadsight_core.images import Region
from roadsight_core.settings import Settings

TOPIC_NAME = r'^(~/|/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$'
# What is read once, when the node is configured. Everything else applies from the next frame.
READ_AT_CONFIGURE = frozenset(
    [
        'model',
        'backend',
        'precision',
        'threads',
        'device',
        'engine_cache',
        'workspace_mib',
        'mapped_memory',
        'prefix',
        'autostart',
    ]
)


class NodeSettings(Settings):
    """Each node adds its own fields, and its defaults for `model` and `prefix`."""

    model: str
    prefix: str = Field(pattern=TOPIC_NAME)
    autostart: bool = Field(True, description='Configure and activate without being asked.')
    backend: str = Field(BackendOptions.backend, description=f'One of {", ".join(BACKENDS)}.')
    precision: str = Field(BackendOptions.precision, description=f'One of {", ".join(PRECISIONS)}.')
    threads: int = Field(
        BackendOptions.threads, ge=0, le=256, description='CPU threads. 0: one for each core.'
    )
    device: int = Field(BackendOptions.device, ge=0, le=63, description='Which GPU to use.')
    engine_cache: str = Field(
        '', description="The folder of TensorRT engines. Empty: the user's cache folder."
    )
    workspace_mib: int = Field(
        BackendOptions.workspace_mib,
        ge=16,
        le=65536,
        description='GPU memory that a TensorRT build may use.',
    )
    mapped_memory: bool = Field(
        BackendOptions.mapped_memory, description="On a Jetson, use the host's buffers in place."
    )
    transport: Literal['auto', 'raw', 'compressed'] = Field(
        'auto', description='raw, compressed, or auto: raw if it is published.'
    )
    reliability: Literal['auto', 'reliable', 'best_effort'] = Field(
        'auto', description="reliable, best_effort, or auto: that of the camera's publisher."
    )
    encoding: str = Field('', description='The true encoding, where the driver names a wrong one.')
    bit_depth: int = Field(
        DecodeOptions.bit_depth, ge=8, le=16, description='Used bits of a 16-bit sample.'
    )
    region: tuple[float, float, float, float] = Field(
        (*Region(),), description='Left, top, right, bottom of the part to look at, from 0 to 1.'
    )
    max_rate: float = Field(0.0, ge=0, le=1000, description='Most results a second. 0: no limit.')
    frozen_after: float = Field(
        2.0, ge=0, le=3600, description='Seconds of identical frames that are an error. 0: never.'
    )

    @field_validator('backend', 'precision')
    @classmethod
    def _is_offered(cls, value: str, field: Any) -> str:
        offered = BACKENDS if field.field_name == 'backend' else PRECISIONS
        if value not in offered:
            raise ValueError(f'use one of {", ".join(offered)}')
        return value

    @field_validator('encoding')
    @classmethod
    def _is_decodable(cls, encoding: str) -> str:
        if encoding:
            layout_of(encoding)
        return encoding

    @field_validator('region')
    @classmethod
    def _is_in_picture(cls, region: tuple[float, ...]) -> tuple[float, ...]:
        Region(*region).box((1, 1))
        return region

    def backend_options(self, **more: Any) -> BackendOptions:
        names = {'backend', 'precision', 'threads', 'device', 'workspace_mib', 'mapped_memory'}
        cache = Path(self.engine_cache).expanduser() if self.engine_cache else None
        return BackendOptions(**self.model_dump(include=names), engine_cache=cache, **more)

    def thresholds(self, defaults: dict[str, float]) -> dict[str, float]:
        """Return a model's thresholds, with those that are set here in place of its own."""
        chosen = {name: getattr(self, name, None) for name in defaults}
        return defaults | {name: value for name, value in chosen.items() if value is not None}


def model_field(default: str) -> Any:
    return Field(default, description="A shipped model's name, or a model folder.")


def prefix_field(default: str) -> Any:
    return Field(default, pattern=TOPIC_NAME, description='What output topics start with.')

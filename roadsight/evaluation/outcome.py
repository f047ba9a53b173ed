"""What became of one input's frames."""

from dataclasses import dataclass, field

from roadsight_core.errors import RoadsightError
from roadsight_core.sources import Frame, Source

MAX_NAMED_FAULTS = 20


@dataclass
class Outcome:
    path: str
    detail: str = ''  # the topic, or the data set and its split
    timed: bool = False
    frames: int = 0
    skipped: int = 0
    faults: list[str] = field(default_factory=list)  # why the first of those were skipped
    partial: list[str] = field(default_factory=list)  # what is missing of the recording
    notes: list[str] = field(default_factory=list)
    labels: int | None = None  # how many frames have labels; `frames` of them matched
    error: str = ''

    @classmethod
    def of(cls, source: Source) -> 'Outcome':
        topic = getattr(source, 'topic', None)
        return cls(str(source.path), topic.name if topic else '', timed=source.rate > 0)

    def skip(self, frame: Frame, error: RoadsightError) -> None:
        self.skipped += 1
        if len(self.faults) < MAX_NAMED_FAULTS:
            self.faults.append(f'Frame {frame.name}: {error}' if self.timed else str(error))

    def note(self, text: str) -> None:
        if text and text not in self.notes and len(self.notes) < MAX_NAMED_FAULTS:
            self.notes.append(text)

    def require_frames(self) -> None:
        if self.frames:
            return
        if self.skipped == 1:
            raise RoadsightError(self.faults[0])
        if self.skipped:
            raise RoadsightError(f'None of {self.skipped} frames could be used. {self.faults[0]}')
        fix = f'{self.partial[0]}.' if self.partial else 'Check --start, --end and --every.'
        raise RoadsightError(f'{self.path} gave no frame. {fix}')

    def warnings(self) -> list[str]:
        """Return a line for everything that a reader of the results should know."""
        if self.error:
            return [f'{self.path} was left out. {self.error}']
        lines = [f'{self.path} is partial: {fault}.' for fault in self.partial]
        lines += [f'Skipped. {fault}' for fault in self.faults]
        if self.skipped > len(self.faults):
            lines.append(f'Skipped {self.skipped - len(self.faults)} more frames of {self.path}.')
        return lines + self.notes

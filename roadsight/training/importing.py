"""From the authors' checkpoints to a model folder."""

from collections.abc import Sequence
from pathlib import Path

from hssn_ros.training.checkpoints import import_hssn, is_hssn
from roadsight_core.errors import RoadsightError
from roadsight_core.images import Size
from roadsight_core.training.checkpoints import Imported, read_checkpoint
from semline_ros.training.checkpoints import import_mwcs, is_mwcs


def import_checkpoints(
    paths: Sequence[Path], size: Size | None = None, picks: int | None = None
) -> Imported:
    """Tell the method from the keys, and build its network."""
    checkpoints = [read_checkpoint(path) for path in paths]
    for checkpoint in checkpoints:
        if not (is_mwcs(checkpoint) or is_hssn(checkpoint)):
            raise RoadsightError(
                f'{checkpoint.path} has neither the keys of MWCS (encoder.model1) nor those of '
                "HSSN (decode_head). Give one of the authors' checkpoints."
            )
    if is_hssn(checkpoints[0]):
        if picks:
            raise RoadsightError('--picks is for MWCS, and this checkpoint is of HSSN. Drop it.')
        return import_hssn(checkpoints, size)
    if size:
        raise RoadsightError('MWCS was trained at 400x400 and runs at that size. Drop --size.')
    return import_mwcs(checkpoints, picks) if picks else import_mwcs(checkpoints)

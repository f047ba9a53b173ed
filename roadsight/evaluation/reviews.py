"""Choose the review that fits a model."""

from typing import Any

from hssn_ros.hierarchy import Hierarchy
from hssn_ros.model import TASKS as SCENE_TASKS
from hssn_ros.model import tree_of
from roadsight.evaluation.line_review import LineReview
from roadsight.evaluation.review import LEAST_CERTAIN_FRAMES, Review
from roadsight.evaluation.scene_review import SceneReview
from roadsight_core.bundle import Bundle


def hierarchy_of(bundle: Bundle) -> Hierarchy | None:
    """Return a scene model's class tree, and None for a line model."""
    return tree_of(bundle) if bundle.card.task in SCENE_TASKS else None


def review_for(
    bundle: Bundle,
    name: str,
    labelled: bool = False,
    classes: Any = None,
    least_certain: int = LEAST_CERTAIN_FRAMES,
) -> Review:
    if hierarchy := hierarchy_of(bundle):
        return SceneReview(name, hierarchy, classes, least_certain)
    return LineReview(name, bundle.card.task, labelled, least_certain)

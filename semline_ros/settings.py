"""The parameters of semline_node."""

from pydantic import Field

from roadsight_core.rig import RigSettings
from roadsight_core.ros.settings import NodeSettings, model_field, prefix_field
from semline_ros.ground import LaneSettings
from semline_ros.messages import PREFIX


class SemlineSettings(LaneSettings, RigSettings, NodeSettings):
    model: str = model_field('lanes-fast')
    prefix: str = prefix_field(PREFIX)
    min_score: float | None = Field(
        None, ge=0, le=1, description="The score that a line needs. Unset: the model's."
    )
    kappa: float | None = Field(
        None, ge=0, le=1, description="The harmony that two lines need. Unset: the model's."
    )

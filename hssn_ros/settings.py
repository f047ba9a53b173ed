"""The parameters of hssn_node."""

from pydantic import Field

from hssn_ros.messages import PREFIX
from roadsight_core.ros.settings import NodeSettings, model_field, prefix_field


class HssnSettings(NodeSettings):
    model: str = model_field('road-fast')
    prefix: str = prefix_field(PREFIX)
    certainty: float | None = Field(
        None, ge=0, le=1, description="The confidence that `certain` needs. Unset: the model's."
    )
    overlay_level: str = Field(
        '', description='The level that the overlay shows. Empty: the finest.'
    )

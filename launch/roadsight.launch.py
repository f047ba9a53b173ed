"""Both nodes on one camera."""

from roadsight.ros import launching

generate_launch_description = launching.both

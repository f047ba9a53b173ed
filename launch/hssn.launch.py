"""hssn_node alone."""

from roadsight.ros import launching

generate_launch_description = launching.hssn

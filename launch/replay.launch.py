"""Both nodes on a bag, a video or a rendered drive, shown in RViz."""

from roadsight.ros import launching

generate_launch_description = launching.replay

"""ROS programs that span both tasks: a shared process, a player and what launch files do."""

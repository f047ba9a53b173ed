"""`python -m semline_ros`, and `ros2 run roadsight semline_node`."""

from roadsight_core.ros import entry_point

main = entry_point('semline_ros.node')

if __name__ == '__main__':
    main()

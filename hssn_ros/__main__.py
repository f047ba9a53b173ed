"""`python -m hssn_ros`, and `ros2 run roadsight hssn_node`."""

from roadsight_core.ros import entry_point

main = entry_point('hssn_ros.node')

if __name__ == '__main__':
    main()

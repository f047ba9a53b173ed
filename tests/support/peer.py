"""A 1080p camera or a viewer in a process of its own, with whatever DDS settings it is given."""

import sys
import time

import numpy as np
import rclpy
from sensor_msgs.msg import Image

from roadsight_core.messages import IMAGE, Header, image_fields
from roadsight_core.ros.convert import to_rclpy
from roadsight_core.ros.subscription import Choice, qos_of


def camera(node, reliability, frames, rate):
    qos = qos_of(Choice('image', IMAGE, reliable=reliability == 'reliable'), 5)
    publisher = node.create_publisher(Image, 'image', qos)
    rgb = np.zeros((1080, 1920, 3), np.uint8)
    rgb[540:] = 128, 64, 128
    message = to_rclpy(Image, image_fields(Header(), rgb))
    while not publisher.get_subscription_count():
        time.sleep(0.1)
    time.sleep(1)  # until the reader knows of the match too
    for index in range(int(frames)):
        message.header.stamp.sec = index
        publisher.publish(message)
        time.sleep(1 / float(rate))
    time.sleep(1)


def viewer(node, *topics):
    for topic in topics:
        node.create_subscription(Image, topic, lambda _: print('seen', flush=True), 5)
    rclpy.spin(node)


if __name__ == '__main__':
    rclpy.init()
    role, *arguments = rclpy.utilities.remove_ros_args(sys.argv)[1:]
    {'camera': camera, 'viewer': viewer}[role](rclpy.create_node(role), *arguments)

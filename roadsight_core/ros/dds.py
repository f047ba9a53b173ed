"""Let large images through Fast DDS, unless the user has settings of their own."""

import os
import shutil
from pathlib import Path

from roadsight_core.paths import shipped

PROFILE_VARIABLES = ('FASTDDS_DEFAULT_PROFILES_FILE', 'FASTRTPS_DEFAULT_PROFILES_FILE')
OTHER_VARIABLES = ('FASTDDS_BUILTIN_TRANSPORTS', 'FASTDDS_ENVIRONMENT_FILE', 'ROS_DISCOVERY_SERVER')
WORKING_FOLDER_PROFILES = ('DEFAULT_FASTDDS_PROFILES.xml', 'DEFAULT_FASTRTPS_PROFILES.xml')
SHARED_MEMORY = Path('/dev/shm')
SHARED_MEMORY_NEEDED = 256 << 20  # a few of the profile's segments; Docker gives 64 MiB


def profile_environment() -> dict[str, str]:
    """Return the variable that names our profile, for this distribution and discovery range."""
    confined = os.environ.get('ROS_LOCALHOST_ONLY') == '1' or os.environ.get(
        'ROS_AUTOMATIC_DISCOVERY_RANGE'
    ) in ('LOCALHOST', 'OFF')
    name = 'large_images_localhost.xml' if confined else 'large_images.xml'
    has_fast_dds_2 = os.environ.get('ROS_DISTRO') in ('humble', 'iron', 'jazzy')
    return {PROFILE_VARIABLES[has_fast_dds_2]: str(shipped('config') / 'dds' / name)}


def use_large_image_profile() -> None:
    """Call this before ROS starts in a process that publishes images."""
    users_own = any(os.environ.get(name) for name in PROFILE_VARIABLES + OTHER_VARIABLES) or any(
        Path(name).exists() for name in WORKING_FOLDER_PROFILES
    )
    room = shutil.disk_usage(SHARED_MEMORY).free if SHARED_MEMORY.is_dir() else 0
    if not users_own and room >= SHARED_MEMORY_NEEDED:
        os.environ.update(profile_environment())


def loss_remedy(is_reliable: bool) -> str:
    """Say how to stop a camera's frames from being lost."""
    ((variable, path),) = profile_environment().items()
    first = 'Start the camera' if is_reliable else 'Make the camera publish reliably, or start it'
    return f'{first} with {variable}={path}'

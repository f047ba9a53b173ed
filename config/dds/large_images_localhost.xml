<?xml version="1.0" encoding="UTF-8"?>
<!-- large_images.xml for a ROS that is confined to this machine. It names no UDP transport,
     which would open the network again: ROS adds its own. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>16777216</maxMessageSize>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <!-- Two processes that miss the stock five announcements wait 3 s for the next one. -->
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>30</count>
            <period><sec>0</sec><nanosec>100000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>

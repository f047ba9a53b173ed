# An example for `params_file:=`. Copy it and put in your vehicle's figures.
# docs/nodes.md lists every parameter with its default.
/**:
  ros__parameters:
    region: [0.0, 0.0, 1.0, 0.9]  # leave out a bonnet in the lowest tenth of the picture
    max_rate: 15.0

/**/semline_node:
  ros__parameters:
    max_range: 30.0
    # Without TF, measure the camera's pose and give it here. Both are needed.
    # camera_height: 1.4
    # camera_pitch_deg: 2.0

/**/hssn_node:
  ros__parameters:
    overlay_level: certain

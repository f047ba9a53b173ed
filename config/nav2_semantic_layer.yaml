# hssn_node as a source of Nav2's semantic layer (kiwicampus/semantic_segmentation_layer), for a
# vehicle that drives on the road. Merge it into your Nav2 parameters.
local_costmap:
  local_costmap:
    ros__parameters:
      # The layer skips pixels labelled 255. Without this, their cells would count as free.
      track_unknown_space: true
      plugins: [semantic_layer, inflation_layer]
      semantic_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        enabled: true
        observation_sources: camera
        camera:
          # `certain` says "flat" where road or sidewalk is a toss-up, instead of guessing road.
          segmentation_topic: /hssn/certain/labels
          labels_topic: /hssn/certain/label_info
          confidence_topic: /hssn/class/confidence
          # Yours to set: one point for each pixel of the colour image.
          pointcloud_topic: /camera/depth_registered/points
          min_obstacle_distance: 0.3
          max_obstacle_distance: 8.0
          tile_map_decay_time: 2.0
          use_cost_selection: true
          class_types: [drivable, avoided, blocked]
          drivable:
            classes: [road]
            base_cost: 0
            max_cost: 0
            mark_confidence: 0
            samples_to_max_cost: 0
            dominant_priority: false
          avoided:
            classes: [flat, sidewalk, terrain]
            base_cost: 200
            max_cost: 252
            mark_confidence: 0
            samples_to_max_cost: 3
            dominant_priority: false
          blocked:
            classes: [construction, building, wall, fence, object, pole, traffic light,
                      traffic sign, nature, vegetation, sky, human, person, rider, vehicle, car,
                      truck, bus, train, motorcycle, bicycle]
            base_cost: 254
            max_cost: 254
            mark_confidence: 0
            samples_to_max_cost: 0
            dominant_priority: true
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

task: scenes
description: The first stage of road-fast and road-accurate.
input_size: [480, 352]
network:
  hierarchy: cityscapes
loss:
  tree_min: 0.5
  cross_entropy: [1.0]
  jaccard: 1.5
  best_leaf: true
  balance: 0.45
  label_stride: 4
  triplets: 50
train:
  - {path: cityscapes, split: train, weight: 0.29, zoom: [0.9, 0.75], augment: {blur: 0}}
  - {path: camvid, split: train, weight: 0.58, augment: {scale: [0.85, 1.6], aspect: [0.8, 1.2], roll: 10, color: 0.8}}
  - {path: idd, split: train, weight: 0.1, zoom: [0.85, 0.85], augment: {blur: 0}}
  - {path: rendered, weight: 0.03, frames: 1000, from_step: 5000}
validation:
  - {path: camvid, split: val}
  - {path: cityscapes, split: val}
crop: [256, 224]
augment: {scale: [0.7, 1.5], aspect: [0.7, 1.3], roll: 20}
steps: 13000
batch_size: 8
optimiser: {rate: 0.002, backbone_factor: 0.4, classifier_factor: 5, weight_decay: 0.03, schedule: poly}
freeze: [backbone.net.conv_stem, backbone.net.bn1, backbone.net.blocks.0]
validate_every: 4000

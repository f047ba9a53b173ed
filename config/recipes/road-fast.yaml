task: scenes
description: Road scenes on the Cityscapes tree, with 19 classes in 7 categories.
input_size: [480, 352]
network:
  hierarchy: cityscapes
loss:
  tree_min: 0.5
  cross_entropy: [1.0]
  jaccard: 1.0
  balance: 0.45
  label_stride: 4
  triplets: 50
train:
  - {path: cityscapes, split: train, weight: 0.34, zoom: [0.9, 0.75], augment: {blur: 0}}
  - {path: camvid, split: train, weight: 0.5}
  - {path: idd, split: train, weight: 0.12, zoom: [0.85, 0.85], augment: {blur: 0}}
  - {path: rendered, weight: 0.04, from_step: 5000}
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

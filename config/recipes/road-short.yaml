# road-fast's loss, optimiser and augmentation in three minutes of one core, for --leave-out.
task: scenes
description: A short run on three data sets.
input_size: [320, 256]
loss: {tree_min: 0.5, cross_entropy: [1.0], jaccard: 1.5, best_leaf: true, label_stride: 4, triplets: 50}
train:
  - {path: camvid, split: train, frames: 600}
  - {path: cityscapes, split: train, frames: 600}
  - {path: idd, split: train, frames: 600}
validation:
  - {path: camvid, split: val, frames: 100}
  - {path: cityscapes, split: val, frames: 100}
  - {path: idd, split: val, frames: 100}
crop: [192, 160]
augment: {scale: [0.7, 1.5], aspect: [0.7, 1.3], roll: 20, blur: 0}
steps: 700
optimiser: {kind: muon, rate: 0.002, backbone_factor: 0.6, classifier_factor: 4, weight_decay: 0.03, schedule: poly}
freeze: [backbone.net.conv_stem, backbone.net.bn1, backbone.net.blocks.0]

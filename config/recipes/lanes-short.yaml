task: lanes
description: Lane lines, from a short run on real frames after a long one on rendered roads.
parent: lanes-rendered
input_size: [416, 176]
loss:
  tolerance: 10
train:
  - {path: rendered, weight: 0.48, frames: 2000, augment: {scale: [0.95, 1.35], aspect: [0.9, 1.1], color: 0.8, windscreen: 0.15}}
  - {path: culane/train, weight: 0.32, empty_share: 0.08, augment: {aspect: [0.85, 1.6], windscreen: 0.15}}
  - {path: tusimple/train, weight: 0.12}
  - {path: sel, split: train, weight: 0.08, frames: 600, without_lines: true}
validation:
  - {path: culane/val}
  - {path: tusimple/val}
augment: {scale: [0.85, 1.5], aspect: [0.75, 1.3], roll: 36, shear: 0.4, shift: [0.12, 0.14], windscreen: 0.3}
steps: 1200
batch_size: 8
optimiser: {kind: muon, rate: 0.001, backbone_factor: 0.3, weight_decay: 0.05, schedule: poly}
freeze: [trunk.backbone.net.conv_stem, trunk.backbone.net.bn1, trunk.backbone.net.blocks.0]

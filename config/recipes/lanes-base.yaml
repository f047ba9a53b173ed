task: lanes
description: The first stage of lanes-fast and lanes-accurate.
input_size: [416, 176]
network:
  widths: [32, 64]
  context: [2, 4]
  squeezed: 16
  grid: {angles: 48, offsets: 33}
  curve_points: 28
loss:
  tolerance: 10
train:
  - {path: rendered, weight: 0.62, frames: 8000, augment: {scale: [0.95, 1.2], aspect: [0.9, 1.1], color: 0.6}}
  - {path: culane/train, weight: 0.24, empty_share: 0.06, augment: {aspect: [0.85, 1.6]}}
  - {path: tusimple/train, weight: 0.09}
  - {path: sel, split: train, weight: 0.05, without_lines: true}
validation:
  - {path: culane/val}
  - {path: tusimple/val}
augment: {scale: [0.85, 1.4], aspect: [0.75, 1.3], roll: 32, shift: [0.12, 0.14], color: 1.0}
steps: 9000
batch_size: 8
optimiser: {kind: muon, rate: 0.003, backbone_factor: 0.3, weight_decay: 0.05, schedule: poly}
freeze: [trunk.backbone.net.conv_stem, trunk.backbone.net.bn1]
validate_every: 1000

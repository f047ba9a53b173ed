# Lanes from the pretrained backbone and the renderer alone: no non-commercial data set.
# Add your own folder to `train` and `validation`.
task: lanes
description: Lane lines, learnt from rendered roads.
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
  - {path: rendered, frames: 16000}
augment: {scale: [0.95, 1.35], aspect: [0.9, 1.1], roll: 36, shear: 0.35, shift: [0.12, 0.14], color: 0.8, windscreen: 0.15}
steps: 12000
optimiser: {kind: muon, rate: 0.003, backbone_factor: 0.25, weight_decay: 0.05, schedule: poly}
# These layers keep what they learnt from photographs.
freeze: [trunk.backbone.net.conv_stem, trunk.backbone.net.bn1, trunk.backbone.net.blocks.0]

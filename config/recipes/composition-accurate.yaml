task: composition
description: Composition lines in outdoor photographs, such as horizons, shores and axes of symmetry.
weak_spots:
  - It learnt from 1,388 outdoor photographs that all have a line, so it seldom answers "no line".
  - Indoor scenes and lines that hug the picture's border.
  - Drawings in flat colours, without texture, where it may find no line.
precisions: [fp32, fp16]
input_size: [288, 288]
network:
  transformer: vit_small_patch14_dinov2.lvd142m
  widths: [32, 64]
loss:
  tolerance: 22
train:
  - {path: sel, split: train}
validation:
  - {path: sel, split: val}
augment: {scale: [0.95, 1.3], aspect: [0.85, 1.18], roll: 20, shift: [0.08, 0.12], color: 0.8}
steps: 1200
batch_size: 16
optimiser: {kind: muon, rate: 0.003, weight_decay: 0.05, schedule: poly}
freeze: [trunk.backbone]
validate_every: 300

task: lanes
description: Lane lines with their ends and curves, from a forward camera. Needs a GPU to run live.
weak_spots:
  - It saw 448 real frames, from four drives in Beijing and California. The rest is rendered.
  - As in CULane, lanes go on behind vehicles, and a kerb or an unmarked edge may count as one.
  - Junctions, where it may report lanes that are not there; sharp bends; forks and merges.
parent: lanes-base
precisions: [fp32, fp16]
input_size: [512, 224]
network:
  transformer: vit_small_patch14_dinov2.lvd142m
loss:
  tolerance: 10
train:
  - {path: rendered, weight: 0.37, frames: 900, empty_share: 0.05, augment: {scale: [0.95, 1.2], aspect: [0.9, 1.1], color: 0.6}}
  - {path: culane/train, weight: 0.42, empty_share: 0.12}
  - {path: tusimple/train, weight: 0.13}
  - {path: sel, split: train, weight: 0.08, frames: 250, without_lines: true}
validation:
  - {path: culane/val}
  - {path: tusimple/val}
augment: {scale: [0.85, 1.3], aspect: [0.8, 1.35], roll: 28, shift: [0.12, 0.14], color: 1.0}
steps: 1600
batch_size: 8
optimiser: {kind: muon, rate: 0.002, weight_decay: 0.05, schedule: poly}
freeze: [trunk.backbone]
validate_every: 800

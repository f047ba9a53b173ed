task: lanes
description: Lane lines with their ends and curves, from a forward camera.
weak_spots:
  - It saw 448 labelled frames, from four drives in Beijing and California. The rest is rendered or model-labelled.
  - As in CULane, lanes go on behind vehicles, and a kerb or an unmarked edge may count as one.
  - Junctions, where it may report lanes that are not there; sharp bends; forks and merges.
parent: lanes-base
input_size: [416, 176]
loss:
  tolerance: 10
train:
  - {path: rendered, weight: 0.4, frames: 2500, empty_share: 0.06, augment: {scale: [0.95, 1.2], aspect: [0.9, 1.1], color: 0.6}}
  - {path: culane/train, weight: 0.29, empty_share: 0.14, augment: {aspect: [0.85, 1.6]}}
  - {path: tusimple/train, weight: 0.1}
  - {path: sel, split: train, weight: 0.05, without_lines: true}
  - path: footage/roadwork/*.mp4
    origin: {name: ROADWork, credit: "Ghosh et al., Carnegie Mellon University", terms: ODC-By 1.0}
    teacher: lanes-accurate
    frames: 192
    weight: 0.1
  - path: footage/curvelanes
    origin: {name: CurveLanes, credit: Huawei, terms: non-commercial use only, non_commercial: true}
    teacher: lanes-accurate
    frames: 125
    weight: 0.12
validation:
  - {path: culane/val}
  - {path: tusimple/val}
augment: {scale: [0.85, 1.4], aspect: [0.75, 1.3], roll: 32, shift: [0.12, 0.14], color: 1.0}
steps: 900
batch_size: 8
optimiser: {kind: muon, rate: 0.0005, backbone_factor: 0.3, weight_decay: 0.05, schedule: poly}
freeze: [trunk.backbone.net.conv_stem, trunk.backbone.net.bn1]
validate_every: 1000

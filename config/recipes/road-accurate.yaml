task: scenes
description: Road scenes on the Cityscapes tree, with 19 classes in 7 categories. Needs a GPU to run live.
weak_spots:
  - Thin and small things, such as poles, signs and distant people. It is no pedestrian detector.
  - Truck, bus, train, motorcycle and wall are rare in its data, and traffic lights mostly pass for signs. Use their categories.
  - It saw no snow, and no night but rendered ones. A tunnel's roof may pass for vegetation.
  - Cones, barrels and the bonnet have no class.
parent: road-base
precisions: [fp32, fp16]
input_size: [640, 480]
network:
  transformer: vit_small_patch14_dinov2.lvd142m
  widths: [48, 64, 96]
  depth: 1
loss:
  tree_min: 0.5
  cross_entropy: [1.0]
  jaccard: 1.5
  best_leaf: true
  label_stride: 4
  triplets: 50
train:
  - {path: cityscapes, split: train, weight: 0.3, frames: 1000, zoom: [0.8, 0.667], augment: {blur: 0}}
  - {path: camvid, split: train, weight: 0.61}
  - {path: idd, split: train, weight: 0.07, frames: 240, zoom: [0.8, 0.667], augment: {blur: 0}}
  - {path: rendered, weight: 0.02, frames: 80, zoom: [0.8, 0.8]}
validation:
  - {path: camvid, split: val, frames: 34}
  - {path: cityscapes, split: val, frames: 40}
crop: [256, 224]
augment: {scale: [0.85, 1.2], aspect: [0.85, 1.18], roll: 15}
steps: 4000
batch_size: 8
optimiser: {kind: muon, rate: 0.003, classifier_factor: 4, weight_decay: 0.05, schedule: poly}
freeze: [backbone]
validate_every: 1000

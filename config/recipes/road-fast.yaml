task: scenes
description: Road scenes on the Cityscapes tree, with 19 classes in 7 categories.
weak_spots:
  - Thin and small things, such as poles, signs and distant people. It is no pedestrian detector.
  - Truck, bus, train, motorcycle and wall are rare in its data, and traffic lights mostly pass for signs. Use their categories.
  - A camera rolled by more than about 20 degrees. Turn the picture upright first.
  - It saw no snow, and night only in model-labelled frames. Cones, barrels and the bonnet have no class.
parent: road-base
input_size: [576, 416]  # the zooms below train at 512x384, which is quicker
network:
  depth: 1
loss:
  tree_min: 0.5
  cross_entropy: [1.0]
  jaccard: 1.5
  best_leaf: true
  label_stride: 4
  triplets: 50
train:
  - {path: cityscapes, split: train, weight: 0.24, zoom: [0.756, 0.646], augment: {blur: 0}}
  - {path: camvid, split: train, weight: 0.68, zoom: [0.889, 0.923], augment: {scale: [0.8, 1.45], aspect: [0.85, 1.18], roll: 10, color: 0.7}}
  - {path: idd, split: train, weight: 0.06, zoom: [0.711, 0.738], augment: {blur: 0}}
  - {path: rendered, weight: 0.02, frames: 500, zoom: [0.889, 0.923]}
  - path: footage/roadwork/*.mp4
    origin: {name: ROADWork, credit: "Ghosh et al., Carnegie Mellon University", terms: ODC-By 1.0}
    <<: &taught {teacher: road-accurate, from_step: 4500, zoom: [0.978, 0.831]}
    frames: 176
    weight: 0.09
  - path: footage/curvelanes
    origin: {name: CurveLanes, credit: Huawei, terms: non-commercial use only, non_commercial: true}
    <<: *taught
    frames: 125
    weight: 0.06
  # Pictures nearer to those that it will see: full size, and less disturbed.
  - path: camvid
    split: train
    weight: 0.8
    from_step: 11000
    augment: {scale: [0.85, 1.25], aspect: [0.92, 1.08], roll: 3, color: 0.45, grey: 0, blur: 0, noise: 0}
  # Cameras far from level.
  - {path: camvid, split: train, weight: 0.6, from_step: 12500, augment: &tilted {scale: [0.8, 1.6], aspect: [0.85, 1.18], roll: 50, color: 0.7, blur: 0}}
  - {path: cityscapes, split: train, weight: 0.4, from_step: 12500, zoom: [0.756, 0.646], augment: *tilted}
  - {path: idd, split: train, weight: 0.12, from_step: 12500, zoom: [0.711, 0.738], augment: *tilted}
  # CamVid has one label for cars and trucks, and with it alone the pupil takes small cars for trucks.
  - path: camvid/train
    origin: {name: CamVid, credit: "Brostow, Fauqueur and Cipolla, 2009", terms: "CC BY-NC-ND 4.0, non-commercial use only", non_commercial: true}
    teacher: road-accurate
    frames: 367
    weight: 0.8
    from_step: 20000
    augment: {scale: [0.8, 1.3], aspect: [0.88, 1.14], roll: 10, color: 0.7}
validation:
  - {path: camvid, split: val}
  - {path: cityscapes, split: val, frames: 100}
crop: [256, 224]
augment: {scale: [0.7, 1.5], aspect: [0.7, 1.3], roll: 20}
steps: 23500
batch_size: 8
optimiser: {kind: muon, rate: 0.002, backbone_factor: 0.6, classifier_factor: 4, weight_decay: 0.03, schedule: poly}
freeze: [backbone.net.conv_stem, backbone.net.bn1]
validate_every: 2500

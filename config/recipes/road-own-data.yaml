# Scenes from the pretrained backbone, the renderer and your own labels: no non-commercial data set.
# Name your labelled folder with --data.
task: scenes
description: Road scenes, learnt from rendered roads and the owner's pictures.
input_size: [480, 352]
loss: {tree_min: 0.5, cross_entropy: [1.0], jaccard: 1.0, balance: 0.45, label_stride: 4, triplets: 50}
train:
  - {path: ., weight: 0.85}
  - {path: rendered, weight: 0.15}
validation:
  - {path: .}
crop: [256, 224]
steps: 8000
optimiser: {rate: 0.002, classifier_factor: 5, backbone_factor: 0.4, weight_decay: 0.03, schedule: poly}

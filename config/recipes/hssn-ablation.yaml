# A short run for comparing HSSN's losses on a CPU: Cityscapes alone, with CamVid out of domain.
task: scenes
description: A short run that compares losses.
input_size: [320, 256]
loss: {label_stride: 4}
train:
  - {path: cityscapes, split: train}
validation:
  - {path: cityscapes, split: val}
  - {path: camvid, split: val}
crop: [192, 160]
augment: {blur: 0}
steps: 700
optimiser: {rate: 0.002, backbone_factor: 0.4, classifier_factor: 5, schedule: poly}
freeze: [backbone.net.conv_stem, backbone.net.bn1, backbone.net.blocks.0]

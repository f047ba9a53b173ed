# HSSN with the paper's loss, for four processes. Its multi-scale test is a second export:
#   --from MODEL --steps 0 --set network.test_flip=true
#   --set 'network.test_scales=[0.5, 0.75, 1, 1.25, 1.5, 1.75]'
task: scenes
description: HSSN on DeepLabV3+ and ResNet-101, trained on Cityscapes.
precisions: [fp32, fp16]
input_size: [2048, 1024]
network: {hierarchy: cityscapes, backbone: resnet101d.ra2_in1k, head: deeplab, decode_stride: 1}
train:
  - {path: cityscapes, split: train}
validation:
  - {path: cityscapes, split: val}
crop: [1024, 512]
augment: {scale: [0.5, 2], aspect: [1, 1], roll: 0, grey: 0, blur: 0, noise: 0}
steps: 80000
batch_size: 2
validate_every: 8000
optimiser:
  kind: sgd
  rate: 0.01
  backbone_factor: 1
  weight_decay: 0.00005
  schedule: poly
  final_rate: 0.00005
  warmup_steps: 0
  clip_norm: null

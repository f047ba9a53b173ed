# HSSN with the paper's loss, for four processes. Its multi-scale test is a second export:
#   --from MODEL --steps 0 --set network.test_flip=true
#   --set 'network.test_scales=[0.5, 0.75, 1, 1.25, 1.5, 1.75]'
task: scenes
description: HSSN on DeepLabV3+ and ResNet-101, trained on PASCAL-Person-Part.
precisions: [fp32, fp16]
input_size: [480, 480]
network: {hierarchy: pascal_person_part, backbone: resnet101d.ra2_in1k, head: deeplab, decode_stride: 1}
train:
  - {path: pascal-person-part, split: train}
validation:
  - {path: pascal-person-part, split: val}
crop: [480, 480]
augment: {scale: [0.5, 2], aspect: [1, 1], roll: 0, grey: 0, blur: 0, noise: 0}
steps: 60000
batch_size: 4
validate_every: 6000
optimiser:
  kind: sgd
  rate: 0.007
  backbone_factor: 1
  weight_decay: 0.00005
  schedule: poly
  final_rate: 0.00005
  warmup_steps: 0
  clip_norm: null

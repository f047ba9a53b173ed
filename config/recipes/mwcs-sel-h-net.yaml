# The MWCS paper's second stage. Run it with --from and the model of mwcs-sel-s-net.
task: composition
description: S-Net, H-Net and MWCS as published, trained on SEL.
input_size: [400, 400]
loss: {selection_loss: balanced, pairs: sampled, selection: 0, mask: 0}
freeze: [trunk.backbone, s_net]
network: {backbone: vgg16.tv_in1k, shared: false, mixing: 0, seam: discard}
thresholds: {kappa: 0.5, min_score: -1}
train:
  - {path: sel, split: train}
validation:
  - {path: sel, split: val}
augment: {scale: [1, 1], aspect: [1, 1], roll: 0, shift: [0, 0], color: 0, grey: 0, blur: 0, noise: 0}
steps: 694000  # 500 epochs
batch_size: 1
validate_every: 13880
optimiser:
  kind: adam
  rate: 0.00001
  backbone_factor: 1
  weight_decay: 0.0005
  schedule: halve
  warmup_steps: 0
  clip_norm: null
  halve_at: [0.12, 0.24, 0.36, 0.48]

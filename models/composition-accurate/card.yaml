format_version: 1
task: composition
description: Composition lines in outdoor photographs, such as horizons, shores and axes of 
  symmetry.
licence: 'SEL: no licence stated, third parties own the photographs, so non-commercial use only'
training_data: ['SEL (Lee, Kim, Lee and Kim, 2017; Korea University): no licence stated, third parties
    own the photographs, so non-commercial use only']
scores:
  sel test: {HIoU: 83.53, AUC_P: 92.45, AUC_R: 82.52, AUC_F: 87.21}
  sel val: {HIoU: 86.11, AUC_P: 91.74, AUC_R: 87.37, AUC_F: 89.5}
weak_spots: ['It learnt from 1,388 outdoor photographs that all have a line, so it seldom answers "no
    line".', Indoor scenes and lines that hug the picture's border., 'Drawings in flat colours, without
    texture, where it may find no line.']
input_size: [288, 288]
precisions: [fp32, fp16]
thresholds: {kappa: 0.4, min_score: 0.3}
network:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  shared: true
  transformer: vit_small_patch14_dinov2.lvd142m
  widths: [32, 64]
  context: []
  squeezed: 32
  mixing: 3
  grid: {angles: 36, offsets: 35, rho_step: 10.0}
  picks: 8
  selection: clique
  removal_radius: 2
  seam: carry
  curve_points: 0
  calibration: [0.5718, -0.3098]

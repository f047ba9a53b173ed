format_version: 1
task: composition
description: Composition lines in outdoor photographs, such as horizons, shores and axes of 
  symmetry.
licence: 'SEL: no licence stated, third parties own the photographs, so non-commercial use only'
training_data: ['SEL (Lee, Kim, Lee and Kim, 2017; Korea University): no licence stated, third parties
    own the photographs, so non-commercial use only']
scores:
  sel test: {HIoU: 81.9, AUC_P: 92.61, AUC_R: 77.07, AUC_F: 84.13}
  sel val: {HIoU: 85.4, AUC_P: 93.94, AUC_R: 82.75, AUC_F: 87.99}
weak_spots: ['It learnt from 1,388 outdoor photographs that all have a line, so it seldom answers "no
    line".', Indoor scenes and lines that hug the picture's border.]
input_size: [224, 224]
precisions: [fp32, fp16, int8]
thresholds: {kappa: 0.5, min_score: 0.2}
network:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  shared: true
  widths: [32, 64, 96]
  context: []
  squeezed: 32
  mixing: 3
  grid: {angles: 36, offsets: 35, rho_step: 10.0}
  picks: 8
  selection: clique
  removal_radius: 2
  seam: carry
  curve_points: 0
  calibration: [0.7623, -0.2606]

format_version: 1
task: lanes
description: Lane lines with their ends and curves, from a forward camera. Needs a GPU to run live.
licence: 'CULane: academic research only, which rules out commercial use of trained models too; SEL: no
  licence stated, third parties own the photographs, so non-commercial use only'
training_data: ["roadsight's rendered roads: Apache-2.0", 'CULane (Pan, Shi, Luo, Wang and Tang, 2018;
    CUHK): academic research only, which rules out commercial use of trained models too', 'TuSimple (TuSimple,
    2017): no terms of its own, and its repository is Apache-2.0', 'SEL (Lee, Kim, Lee and Kim, 2017;
    Korea University): no licence stated, third parties own the photographs, so non-commercial use only']
scores:
  culane/test (269 frames): {lane F1: 58.3, lane precision: 68.45, lane recall: 50.77}
  culane/val: {lane F1: 57.97, lane precision: 66.14, lane recall: 51.6}
  tusimple/val: {lane F1: 80.65, lane precision: 80.0, lane recall: 81.3}
weak_spots: ['It saw 448 real frames, from four drives in Beijing and California. The rest is rendered.',
  'As in CULane, lanes go on behind vehicles, and a kerb or an unmarked edge may count as one.', 'Junctions,
    where it may report lanes that are not there; sharp bends; forks and merges.']
input_size: [512, 224]
precisions: [fp32, fp16]
thresholds: {kappa: 0.3, min_score: 0.4}
network:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  shared: true
  transformer: vit_small_patch14_dinov2.lvd142m
  widths: [32, 64]
  context: [2, 4]
  squeezed: 16
  mixing: 3
  grid: {angles: 48, offsets: 33, rho_step: 10.0}
  picks: 8
  selection: clique
  removal_radius: 2
  seam: carry
  curve_points: 28
  calibration: [0.7535, 0.6313]

format_version: 1
task: lanes
description: Lane lines with their ends and curves, from a forward camera.
licence: 'CULane: academic research only, which rules out commercial use of trained models too; SEL: no
  licence stated, third parties own the photographs, so non-commercial use only; CurveLanes, model-labelled
  by lanes-accurate: non-commercial use only'
training_data: ["roadsight's rendered roads: Apache-2.0", 'CULane (Pan, Shi, Luo, Wang and Tang, 2018;
    CUHK): academic research only, which rules out commercial use of trained models too', 'TuSimple (TuSimple,
    2017): no terms of its own, and its repository is Apache-2.0', 'SEL (Lee, Kim, Lee and Kim, 2017;
    Korea University): no licence stated, third parties own the photographs, so non-commercial use only',
  'ROADWork, model-labelled by lanes-accurate (Ghosh et al., Carnegie Mellon University): ODC-By 1.0',
  'CurveLanes, model-labelled by lanes-accurate (Huawei): non-commercial use only']
scores:
  culane/test (269 frames): {lane F1: 54.75, lane precision: 70.79, lane recall: 44.63}
  culane/val: {lane F1: 47.8, lane precision: 60.43, lane recall: 39.54}
  tusimple/val: {lane F1: 79.03, lane precision: 78.4, lane recall: 79.67}
weak_spots: ['It saw 448 labelled frames, from four drives in Beijing and California. The rest is rendered
    or model-labelled.', 'As in CULane, lanes go on behind vehicles, and a kerb or an unmarked edge may
    count as one.', 'Junctions, where it may report lanes that are not there; sharp bends; forks and merges.']
input_size: [416, 176]
precisions: [fp32, fp16, int8]
thresholds: {kappa: 0.4, min_score: 0.5}
network:
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  shared: true
  transformer: null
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
  calibration: [0.6307, 0.2035]

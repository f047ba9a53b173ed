format_version: 1
task: scenes
description: Road scenes on the Cityscapes tree, with 19 classes in 7 categories. Needs a GPU to run
  live.
licence: 'Cityscapes at 256x256: non-commercial use only; CamVid: CC BY-NC-ND 4.0, non-commercial use
  only; IDD-Lite: research use only'
training_data: ['Cityscapes at 256x256 (Cordts et al., 2016; Daimler, MPI Informatics and TU Darmstadt):
    non-commercial use only', 'CamVid (Brostow, Fauqueur and Cipolla, 2009; reduced to 11 classes by the
    SegNet authors): CC BY-NC-ND 4.0, non-commercial use only', 'IDD-Lite (Varma et al., 2019; IIIT Hyderabad
    and Intel): research use only', "roadsight's rendered roads: Apache-2.0"]
scores:
  camvid test: {class mIoU: 74.28, category mIoU: 80.41, calibration error: 1.08, pedestrian recall: 
      82.81, cyclist recall: 75.83, sidewalk taken for road: 4.33}
  camvid val: {class mIoU: 78.85, category mIoU: 82.17}
  cityscapes val: {class mIoU: 66.32, category mIoU: 92.52}
weak_spots: ['Thin and small things, such as poles, signs and distant people. It is no pedestrian detector.',
  'Truck, bus, train, motorcycle and wall are rare in its data, and traffic lights mostly pass for signs.
    Use their categories.', "It saw no snow,
    and no night but rendered ones. A tunnel's roof may pass for vegetation.", 'Cones, barrels and the
    bonnet have no class.']
input_size: [640, 480]
precisions: [fp32, fp16]
thresholds: {certainty: 0.9}
network:
  hierarchy:
    tree:
      flat: [road, sidewalk]
      construction: [building, wall, fence]
      object: [pole, traffic light, traffic sign]
      nature: [vegetation, terrain]
      sky: [sky]
      human: [person, rider]
      vehicle: [car, truck, bus, train, motorcycle, bicycle]
    levels: [category, class]
    colors:
      road: [128, 64, 128]
      sidewalk: [244, 35, 232]
      building: [70, 70, 70]
      wall: [102, 102, 156]
      fence: [190, 153, 153]
      pole: [153, 153, 153]
      traffic light: [250, 170, 30]
      traffic sign: [220, 220, 0]
      vegetation: [107, 142, 35]
      terrain: [152, 251, 152]
      sky: [70, 130, 180]
      person: [220, 20, 60]
      rider: [255, 0, 0]
      car: [0, 0, 142]
      truck: [0, 0, 70]
      bus: [0, 60, 100]
      train: [0, 80, 100]
      motorcycle: [0, 0, 230]
      bicycle: [119, 11, 32]
  backbone: mobilenetv4_conv_small.e2400_r224_in1k
  transformer: vit_small_patch14_dinov2.lvd142m
  head: pyramid
  widths: [48, 64, 96]
  depth: 1
  decode_stride: 2
  path_scores: sigmoid
  test_scales: [1.0]
  test_flip: false
  calibration:
  - [1.8006, 0.0841]
  - [2.2364, -0.403]

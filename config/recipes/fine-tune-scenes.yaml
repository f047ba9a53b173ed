# `roadsight train FOLDER --from MODEL` fills in the data and the model's input size.
task: scenes
loss: {tree_min: 0.5, cross_entropy: [1.0], jaccard: 1.0, balance: 0.45, label_stride: 4, triplets: 50}
crop: [256, 224]
steps: 800
optimiser: {rate: 0.002, classifier_factor: 5, backbone_factor: 0.1}
validate_every: 200

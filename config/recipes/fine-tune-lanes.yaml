# `roadsight train FOLDER --from MODEL` fills in the data and the model's input size.
task: lanes
loss: {tolerance: 10}
augment: {scale: [0.9, 1.3], roll: 10}
steps: 800
optimiser: {rate: 0.001, backbone_factor: 0.2}
validate_every: 200

# `roadsight train FOLDER --from MODEL` fills in the data and the model's input size.
task: composition
loss: {tolerance: 22}
augment: {scale: [0.95, 1.3], roll: 10}
steps: 800
optimiser: {rate: 0.001, backbone_factor: 0.1}
validate_every: 200

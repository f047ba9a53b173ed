# PASCAL-Person-Part, grouped as in the HSSN authors' code.
levels: [body, half, part]
tree:
  background:
    background: [background]
  full-body:
    upper-body: [head, torso, upper-arm, lower-arm]
    lower-body: [upper-leg, lower-leg]
background: background
colors:
  background: [0, 0, 0]
  head: [128, 0, 0]
  torso: [0, 128, 0]
  upper-arm: [128, 128, 0]
  lower-arm: [0, 0, 128]
  upper-leg: [128, 0, 128]
  lower-leg: [0, 128, 128]
  upper-body: [255, 85, 0]
  lower-body: [0, 119, 221]
  full-body: [220, 20, 60]

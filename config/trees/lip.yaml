# Look Into Person, grouped as in the HSSN authors' code.
levels: [body, half, part]
tree:
  background:
    background: [background]
  full-body:
    upper-body: [hat, hair, glove, sunglasses, upper-clothes, dress, coat, jumpsuit, scarf, face, 
        left-arm, right-arm]
    lower-body: [socks, pants, skirt, left-leg, right-leg, left-shoe, right-shoe]
order: [background, hat, hair, glove, sunglasses, upper-clothes, dress, coat, socks, pants, jumpsuit,
  scarf, skirt, face, left-arm, right-arm, left-leg, right-leg, left-shoe, right-shoe]
background: background
flip_pairs:
- [left-arm, right-arm]
- [left-leg, right-leg]
- [left-shoe, right-shoe]
colors:
  background: [0, 0, 0]
  hat: [128, 0, 0]
  hair: [255, 0, 0]
  glove: [0, 85, 0]
  sunglasses: [170, 0, 51]
  upper-clothes: [255, 85, 0]
  dress: [0, 0, 85]
  coat: [0, 119, 221]
  socks: [85, 85, 0]
  pants: [0, 85, 85]
  jumpsuit: [85, 51, 0]
  scarf: [52, 86, 128]
  skirt: [0, 128, 0]
  face: [0, 0, 255]
  left-arm: [51, 170, 221]
  right-arm: [0, 255, 255]
  left-leg: [85, 255, 170]
  right-leg: [170, 255, 85]
  left-shoe: [255, 255, 0]
  right-shoe: [255, 170, 0]
  upper-body: [255, 85, 0]
  lower-body: [0, 119, 221]
  full-body: [220, 20, 60]

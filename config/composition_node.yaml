# The second line node of `lines:=both`, whose topics must not clash with the first's.
/**/composition_node:
  ros__parameters:
    model: composition-fast
    prefix: composition

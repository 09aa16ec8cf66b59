# `loka up` follows this file: save a change, and it appears in the running world.

environments:
  hall:
    components:
      space: {title: Hall, min: [-8, 0, -8], max: [8, 5, 8], spawn: [0, 1.6, 4]}
    enforce: {solid: {}}             # Lent to every member, which cannot override it.
    imbue: {mass: {}, gravity: {}}   # Lent too, but a member may know better.

kinds:
  toy:
    components: {transform: {}, shape: {size: [0.5, 0.5, 0.5]}, grabbable: {}}

entities:
  cube:
    in: hall
    kind: toy
    components:
      transform: {position: [-1, 0.25, 0]}
      shape: {kind: box, color: tomato}

  # `lamp` is components/lamp.c. Try: loka call ball toggle
  ball:
    in: hall
    kind: toy
    components:
      transform: {position: [1, 0.25, 0]}
      shape: {kind: sphere, color: slategray}
      lamp: {}

  # Try: loka call clicks add 1
  clicks: {in: hall, components: {counter: {}}}

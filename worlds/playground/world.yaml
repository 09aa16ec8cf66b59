# Two rooms that share a doorway. Things fall in the hall and float in the observatory.
# Positions are the centres of things, in metres, with Y up.

environments:
  hall:
    components:
      space:
        title: The hall
        min: [-6, 0, -4]
        max: [6, 5, 7]
        spawn: [0, 1.6, 5.5]
        floor_color: "#e6d9c3"
        sky_color: "#6fb0f2"
        neighbours: [observatory]
      sparkle: {}
    enforce: {doorway: {}, solid: {}}
    imbue: {gravity: {}, mass: {density: 600}}

  observatory:
    components:
      space:
        title: The observatory, where nothing falls
        min: [-6, 0, -13]
        max: [6, 5, -4]
        spawn: [0, 1.6, -5.5]
        floor_color: "#4d5585"
        sky_color: "#232848"
        neighbours: [hall]
      sparkle: {}
    enforce: {doorway: {}, solid: {}}
    imbue: {mass: {density: 600}}

kinds:
  fixture:
    components: {transform: {}, shape: {}, fixed: {}, fireproof: {}}
  plaster:
    extends: fixture
    components: {shape: {color: "#f4efe6"}}
  slate:
    extends: fixture
    components: {shape: {color: "#6c74a8"}}
  furniture:
    extends: fixture
    components: {shape: {color: "#8a6a52"}}
  toy:
    components:
      transform: {}
      shape: {size: [0.6, 0.6, 0.6]}
      grabbable: {}
      flammable: {recover_s: 45}
  crate:
    extends: toy
    components: {shape: {color: "#d9a566"}}
  ball:
    extends: toy
    components: {shape: {kind: sphere}}

entities:
  # Things to pick up, stack and carry.
  cube:
    in: hall
    kind: toy
    components:
      transform: {position: [0, 0.4, 1.5]}
      shape: {size: [0.8, 0.8, 0.8], color: "#ef6f5e"}
  ball:
    in: hall
    kind: ball
    components: {transform: {position: [1.5, 0.3, 0.6]}, shape: {color: "#3fa7b5"}}
  cone:
    in: hall
    kind: toy
    components:
      transform: {position: [-1.4, 0.4, 0.2]}
      shape: {kind: cone, size: [0.6, 0.8, 0.6], color: "#f2c14e"}
  drum:
    in: hall
    kind: toy
    components:
      transform: {position: [2.7, 1.15, -1.2]}
      shape: {kind: cylinder, size: [0.5, 0.5, 0.5], color: "#8f7fd6"}
  chameleon:
    in: hall
    kind: ball
    components:
      transform: {position: [3.6, 1.15, -1.2]}
      shape: {size: [0.5, 0.5, 0.5], color: "#7fb685"}
      chameleon: {}

  # Set one crate alight, and the fire takes the pile.
  crate-1: {in: hall, kind: crate, components: {transform: {position: [-4.1, 0.3, -1.6]}}}
  crate-2: {in: hall, kind: crate, components: {transform: {position: [-3.45, 0.3, -1.6]}}}
  crate-3: {in: hall, kind: crate, components: {transform: {position: [-2.8, 0.3, -1.6]}}}
  crate-4: {in: hall, kind: crate, components: {transform: {position: [-3.775, 0.9, -1.6]}}}
  crate-5: {in: hall, kind: crate, components: {transform: {position: [-3.125, 0.9, -1.6]}}}
  crate-6: {in: hall, kind: crate, components: {transform: {position: [-3.45, 1.5, -1.6]}}}

  # These stay wherever they are let go, until someone carries them into the hall.
  planet:
    in: observatory
    kind: ball
    components:
      transform: {position: [-0.4, 2.3, -9]}
      shape: {size: [1.4, 1.4, 1.4], color: "#f0a35e"}
  moon:
    in: observatory
    kind: ball
    components:
      transform: {position: [1.3, 3, -8.4]}
      shape: {size: [0.45, 0.45, 0.45], color: "#e8ecf7"}
  satellite:
    in: observatory
    kind: toy
    components:
      transform: {position: [3.2, 2, -7.5], rotation: [0.3, 0.3, 0.1, 0.9]}
      shape: {color: "#5bc0eb"}
  rocket:
    in: observatory
    kind: toy
    components:
      transform: {position: [-3.2, 2.2, -7.5], rotation: [0, 0, -0.28, 0.96]}
      shape: {kind: cone, size: [0.5, 1.1, 0.5], color: "#ef767a"}
  stray-crate:
    in: observatory
    kind: crate
    components: {transform: {position: [1, 1.2, -6.5], rotation: [0.1, 0.5, 0.5, 0.7]}}

  # A table.
  table-top:
    in: hall
    kind: furniture
    components: {transform: {position: [3.15, 0.85, -1.2]}, shape: {size: [2, 0.1, 1.1]}}
  table-left:
    in: hall
    kind: furniture
    components: {transform: {position: [2.4, 0.4, -1.2]}, shape: {size: [0.12, 0.8, 0.9]}}
  table-right:
    in: hall
    kind: furniture
    components: {transform: {position: [3.9, 0.4, -1.2]}, shape: {size: [0.12, 0.8, 0.9]}}

  # Walls. A thing meets only those of its own room, so each room has its side of the divide.
  hall-south:
    in: hall
    kind: plaster
    components: {transform: {position: [0, 0.5, 6.9]}, shape: {size: [12, 1, 0.2]}}
  hall-west:
    in: hall
    kind: plaster
    components: {transform: {position: [-5.9, 0.5, 1.5]}, shape: {size: [0.2, 1, 10.6]}}
  hall-east:
    in: hall
    kind: plaster
    components: {transform: {position: [5.9, 0.5, 1.5]}, shape: {size: [0.2, 1, 10.6]}}
  hall-north-left:
    in: hall
    kind: plaster
    components: {transform: {position: [-4, 0.5, -3.9]}, shape: {size: [4, 1, 0.2]}}
  hall-north-right:
    in: hall
    kind: plaster
    components: {transform: {position: [4, 0.5, -3.9]}, shape: {size: [4, 1, 0.2]}}
  observatory-south-left:
    in: observatory
    kind: slate
    components: {transform: {position: [-4, 0.5, -4.1]}, shape: {size: [4, 1, 0.2]}}
  observatory-south-right:
    in: observatory
    kind: slate
    components: {transform: {position: [4, 0.5, -4.1]}, shape: {size: [4, 1, 0.2]}}
  observatory-west:
    in: observatory
    kind: slate
    components: {transform: {position: [-5.9, 0.5, -8.5]}, shape: {size: [0.2, 1, 8.6]}}
  observatory-east:
    in: observatory
    kind: slate
    components: {transform: {position: [5.9, 0.5, -8.5]}, shape: {size: [0.2, 1, 8.6]}}
  observatory-north:
    in: observatory
    kind: slate
    components: {transform: {position: [0, 0.5, -12.9]}, shape: {size: [12, 1, 0.2]}}

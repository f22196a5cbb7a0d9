# WiCG with and without calibration on 永, for new writers: in a new room and at other sizes and
# speeds. Single strokes go to six places in the square.
seed: 7
source:
  kind: sim
  room: meeting
  link: wicg
  people:
    writing:
      position: any
      size_m: {min: 0.08, max: 0.12, per: user}
      speed: {min: 0.8, max: 1.25, per: user}
task:
  kind: writing
  text_file: lanting.txt
  characters: 200
  strokes: all
  users: 5
  stroke_repeats: 6
  methods: [wicg-uncalibrated, wicg, wicg-positions]   # the last adds the second network
train:                     # five other writers, 32 strokes x 30, in a room of another size
  source: {kind: sim, room: lab, link: wicg}

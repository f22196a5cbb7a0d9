# Single strokes by new writers in the room where WiCG was taught, with and without calibration.
seed: 7
source: {kind: sim, room: meeting, link: wicg}
task:
  kind: writing
  strokes: all
  users: 5
  repeats: 6
  training: {users: 5}     # five others teach
  methods: [wicg, wicg-uncalibrated]

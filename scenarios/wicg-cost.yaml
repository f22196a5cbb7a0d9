# The processor time that it takes to train, and to read 200 characters.
seed: 7
source: {kind: sim, room: meeting, link: wicg}
task:
  kind: writing
  text_file: lanting.txt
  characters: 200
  timing: true
  methods: [wicg, default]
train:                     # five other writers, 32 strokes x 30, in a room of another size
  source: {kind: sim, room: lab, link: wicg}

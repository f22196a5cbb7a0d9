# WiCG's full protocol: 3 rooms x 5 writers x 6 copies x 200 characters, about 50 million frames.
# Name the Duobao Pagoda Stele's text, and if you have one, a language model:
#   harness run wicg-stele --set task.text_file=duobao.txt --set task.language=tang.lm
seed: 7
source: {kind: sim, room: meeting, link: wicg, traffic: ftp}
task:
  kind: writing
  text_file: duobao.txt    # not bundled
  characters: 200
  users: 5
  repeats: 6
  methods: [wicg, default]
train:                     # five other writers, 32 strokes x 30, in a room of another size
  source: {kind: sim, room: lab, link: wicg}
sweep:
  source.room: [meeting, office, hall]

# Co-training's accuracy against its number of rounds, for two users.
# At 0 it is the plain SVM.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 2
  repeats: 60
  shots: 5
  methods: [co-training]
  plots: []
  sweep_plots: [users]
sweep:
  task.wisign.iterations: [0, 1, 2, 3, 4, 5, 6, 7]

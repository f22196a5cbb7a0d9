# Transfer's accuracy on each sign against tau, the size of its cells.
# At 0 nothing is borrowed.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 7
  repeats: 60
  shots: 5
  methods: [transfer]
  plots: []
  sweep_plots: [signs, users]
sweep:
  task.wisign.tau: [0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8, 2.0]

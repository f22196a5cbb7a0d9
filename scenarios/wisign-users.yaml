# WiSign's accuracy for each of seven users.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 7
  repeats: 60
  shots: 5
  methods: [svm, co-training, transfer]
  plots: [users]

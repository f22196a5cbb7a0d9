# WiSign's comparison of its three methods on each sign.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 7                 # the others lend their recordings to transfer
  repeats: 60
  shots: 5
  methods: [svm, co-training, transfer]
  plots: [signs, confusion]

# A small WiSign experiment in a simulated room, from signs to report.
seed: 1
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 3
  repeats: 20
  shots: 5
  methods: [svm, co-training, transfer, default]

# One user's recordings by WiSign's two features, on the SVM's decision regions.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 1
  repeats: 60
  shots: 5
  methods: [svm]
  plots: [plane, waveforms]

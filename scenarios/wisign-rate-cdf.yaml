# The distribution of the sampling rate over recordings, under an FTP download.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 7
  repeats: 60
  methods: [svm]
  plots: [rates]

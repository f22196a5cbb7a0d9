# Fast traffic against slow: an FTP download (about 125 frames/s) and pings (about 23).
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 7
  repeats: 60
  shots: 5
  methods: [svm, co-training, transfer, default]
  plots: [users]
  sweep_plots: [rates]
sweep:
  source.traffic: [ftp, ping]

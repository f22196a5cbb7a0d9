# Does the frame rate matter? The same people make the same movements under a download (about 125
# frames/s) and under pings (about 23), on a link that their hands shadow and on WiSign's.
seed: 7
source: {kind: sim, room: meeting, link: wisign, traffic: ftp}
task:
  kind: signs
  labels: [thanks, yes, goodbye, hello, no, please]
  users: 7
  repeats: 30
  shots: 5
  methods: [svm, default]
sweep:
  source.traffic: [ftp, ping]
  source.link: [wisign, across]

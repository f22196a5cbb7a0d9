# The demo on a live source, for which `harness emulate` stands in.
# Start it first:  harness emulate demo --to 8090 --perform 8091 --speed 20
seed: 1
source:
  kind: live
  listen: 8090     # at a real testbed: ssh: USER@HOST, with peer: ROUTER
  emulator: 8091   # leave this out, and people are prompted instead
  link: wisign
  traffic: ftp
task:
  kind: signs
  labels: [thanks, yes, goodbye]
  users: 3
  repeats: 20
  shots: 5
  methods: [svm, co-training, transfer, default]

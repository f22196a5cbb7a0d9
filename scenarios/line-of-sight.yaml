# Line of sight in both senses: the hand on or off the line between the devices, and that line
# clear or cut by a brick wall or a metal screen, 0.4 m from the sender.
seed: 7
source:
  kind: sim
  room: meeting
  link: {preset: across, distance_m: 2.0}
  traffic: ftp
task:
  kind: signs
  labels: [thanks, yes, goodbye, hello, no, please]
  users: 5
  repeats: 20
  shots: 5
  methods: [svm, default]
sweep:
  source.obstacle: [null, wall, screen]
  source.link.offset_m: [-0.05, 0.55]   # through the signing space, or 0.6 m beyond it

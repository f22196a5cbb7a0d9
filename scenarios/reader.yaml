# The reader with no calibration: five unseen writers in the room with the most multipath.
# benchmarks/reader.py varies this scenario for each row of the tables in docs/reader.md.
seed: 11
source: {kind: sim, room: meeting, link: wicg, traffic: ftp}
task:
  kind: writing
  text_file: lanting.txt
  characters: 200
  users: 5
  methods: [default]

# Three Bangladeshi signs at a time, from the real recordings of WiBaSL.
# They are at doi:10.21227/1v4b-7290. Give their folder:
#   harness run wibasl --set source.path=FOLDER
# Add --set task.words=null to score whole sittings.
source:
  kind: recordings
  path: wibasl
  pattern: "volunteer_{user}_{label}_{order}.dat"
task:
  kind: signs
  sitting_gap_s: 600       # order is Unix time; words begun within ten minutes share a sitting
  repeats: 20
  shots: 5
  words: 3                 # every set of three words from one sitting
  methods: [svm, co-training, transfer, default, default-unlabelled]

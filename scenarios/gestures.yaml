# Six real hand gestures, each recorded in one block, so that the leak control fires.
# They are the data of Sensors 2024, 24(11), 3414. Give their folder:
#   harness run gestures --set source.path=FOLDER
source:
  kind: recordings
  path: gestures
  pattern: "{user}_{label}_{order}.dat"
task:
  kind: signs
  shots: 5
  methods: [svm, co-training, transfer, default, default-unlabelled]

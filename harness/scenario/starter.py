"""The scenario that `harness init` writes."""

_SOURCES = {
    "sim": """\
  kind: sim
  room: meeting          # meeting, office or hall; or {{size_m: [5, 4, 3], walls: concrete}}
  link: {link:<17}# or change a preset: {{preset: {link}, distance_m: 1.5}}
  traffic: ftp           # ftp (about 125 frames/s), ping (about 23/s) or {{rate_hz: 1000}}
""",
    "recordings": """\
  kind: recordings
  path: my-data          # a folder with labels.csv: path, label, and any of user, order, sitting
  # pattern: "{{user}}_{{label}}_{{order}}.dat"   # or take the labels from the files' names
  # link: {link:<15}# the set-up, for files that have no sidecar
""",
    "live": """\
  kind: live
  ssh: me@capture-laptop # the machine with the Intel 5300; check it with `harness doctor`
  link: {link:<17}# the carrier and the antennas' places
  traffic: ping
  peer: my-router        # what the capture host pings
""",
}
_TASKS = {
    "signs": """\
  kind: signs
  {labels}labels: [thanks, yes, goodbye]
  users: {users:<16}# with recordings, users and repeats are upper limits
  repeats: 20
  shots: 5               # each person's first 5 repeats of a sign teach, and the rest test
  methods: [svm, co-training, transfer, default]
""",
    "writing": """\
  kind: writing
  text: 永和九年         # or text_file: passage.txt
  users: {users}
  repeats: 2
  wrong_order: 0.1       # the share of characters to be written in a wrong stroke order
  methods: [default]     # add wicg for the published method, which must be taught first
""",
}


def starter(source: str, task: str) -> str:
    """A commented scenario for one kind of source and one kind of task."""
    words = {
        "link": "wisign" if task == "signs" else "wicg",
        "users": 1 if source == "live" else 3,
        "labels": "# " if source == "recordings" else "",
    }
    return (
        "# Run this with `harness run`. `harness list` shows the presets, signs and methods.\n"
        "seed: 1                  # every random draw descends from it\n"
        f"source:\n{_SOURCES[source].format(**words)}"
        f"task:\n{_TASKS[task].format(**words)}"
        "# sweep:                 # repeat the experiment for each value of any key\n"
        f"#   {'source.traffic: [ftp, ping]' if source == 'sim' else 'task.repeats: [10, 20]'}\n"
    )

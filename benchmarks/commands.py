"""Wall time and peak memory of each command and public call, start-up included.

    python benchmarks/commands.py [--large-gb 2] [--only small large jobs calls]

"First" has no compiled code cached, as after installing; "later" has. Inputs are simulated from
seeds and settings that nothing was tuned on. The large file needs five times its size in free disk.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HARNESS = str(Path(sys.executable).with_name("harness"))
PARTS = ("small", "large", "jobs", "calls")
SIGNS = """
seed: 4242
source: {kind: sim, room: office}
task: {kind: signs, labels: [hello, push, circle], users: 1, repeats: 20, methods: [default]}
"""
WRITING = """
seed: 4242
source: {kind: sim, room: hall, link: wicg}
task: {kind: writing, text: 春江花月夜, users: 1, repeats: 1, methods: [default]}
"""
CALLS = """
import time
def clock(name, call):
    times_s = []
    for _ in range(2):
        start = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - start)
    print(f"| {name} | {times_s[0]:.2f} | {times_s[1]:.2g} |")
import csi, sim, recognizer, harness
clock("`csi.read_dat`, one sign", lambda: csi.read_dat("sign.dat"))
room = lambda: sim.Room((5, 4, 3), walls="concrete")
offsets_hz = csi.subcarrier_offsets_hz()
response = lambda: sim.static_response(room(), [(1, 1, 1)], [(4, 3, 1)], 5e9, offsets_hz)
clock("`sim.static_response`", response)
clock("`harness.trials`, 60 signs", lambda: list(harness.trials("signs.yaml")))
frames, labels = zip(*((trial.frames, trial.label) for trial in harness.trials("signs.yaml")))
signs = lambda: recognizer.SignRecognizer().fit(frames[:15], labels[:15]).predict(frames[15:])
clock("`SignRecognizer`: fit 15, label 45", signs)
passage = next(trial for trial in harness.trials("writing.yaml") if len(trial.label) == 5).frames
read = lambda: recognizer.WritingRecognizer().read(passage)
clock("`WritingRecognizer`: read 5 characters", read)
"""


def measure(command, cache):
    """Seconds, and the peak memory of the largest process in MB. Removes what it wrote."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [HARNESS, *shlex.split(command)],
        stdout=subprocess.DEVNULL,
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0, command
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return seconds, usage.ru_maxrss / 1024


def make_inputs():
    Path("signs.yaml").write_text(SIGNS, "utf-8")
    Path("writing.yaml").write_text(WRITING, "utf-8")
    for task in ("signs", "writing"):
        measure(f"simulate {task}.yaml --out {task}", "warm")
    measure("train signs.yaml --out signs.model", "warm")
    shutil.copy(min(Path("signs").glob("*.dat")), "sign.dat")
    shutil.copy(max(Path("writing").glob("*.dat"), key=os.path.getsize), "passage.dat")


def make_long_recordings(large_bytes):
    # In a process of its own, or every later command would inherit this one's peak memory.
    for task in ("signs", "writing"):
        fill = f"""
import csi, harness
scenario = harness.load("{task}.yaml")
with open("long-{task}.dat", "xb") as file:
    for chunk in scenario.source.open(scenario.task, scenario.seed).stream():
        file.write(csi.encode(chunk))
        if file.tell() >= {large_bytes}:
            break
"""
        subprocess.run([sys.executable, "-c", fill], check=True)


def small():
    print("| Command | First, s | Later, s | Peak MB |\n| --- | --: | --: | --: |")
    for index, command in enumerate(
        [
            "--help",
            "init out.yaml",
            "list",
            "info sign.dat",
            "plot sign.dat --out out.png",
            "convert sign.dat out.npz",
            "plot signs.yaml --out out.png",
            "simulate signs.yaml --out out",
            "run demo --out out",
            "train signs.yaml --out out.model",
            "recognize sign.dat --model signs.model",
            "recognize passage.dat --task writing --link wicg",
        ]
    ):
        first_s, _ = measure(command, f"cold-{index}")
        later_s, peak_mb = min(measure(command, f"cold-{index}") for _ in range(2))
        print(f"| `{command}` | {first_s:.2f} | {later_s:.2f} | {peak_mb:.0f} |", flush=True)


def large(large_gb):
    make_long_recordings(large_gb * 1e9)
    measure("recognize passage.dat --task writing --link wicg", "warm")
    print(f"\n| Command, with files of {large_gb:g} GB | s | Peak MB |\n| --- | --: | --: |")
    for command in [
        "info long-signs.dat",
        "plot long-signs.dat --out out.png",
        "convert long-signs.dat out.npz",
        "convert long-signs.dat out.mat",
        "convert long-signs.dat out.csv",
        "recognize long-signs.dat --model signs.model",
        "recognize long-writing.dat --task writing --link wicg",
    ]:
        seconds, peak_mb = measure(command, "warm")
        print(f"| `{command}` | {seconds:.1f} | {peak_mb:.0f} |", flush=True)


def jobs():
    measure("run demo --out out", "warm")
    print("\n| Users in `run wisign` | One job, s | Two, s | Ratio |\n| --: | --: | --: | --: |")
    for users in (7, 70):
        study = f"run wisign --set seed=4242 --set task.users={users} --out out"
        one_s, two_s = (measure(f"{study} --jobs {count}", "warm")[0] for count in (1, 2))
        print(f"| {users} | {one_s:.1f} | {two_s:.1f} | {one_s / two_s:.2f} |", flush=True)


def calls():
    measure("recognize passage.dat --task writing --link wicg", "warm")
    print("\n| Call | First in a process, s | Again, s |\n| --- | --: | --: |", flush=True)
    subprocess.run([sys.executable, "-c", CALLS], env=os.environ | {"NUMBA_CACHE_DIR": "warm"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large-gb", type=float, default=2)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    parts = dict(zip(PARTS, (small, lambda: large(given.large_gb), jobs, calls), strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make_inputs()
        for name in given.only:
            parts[name]()

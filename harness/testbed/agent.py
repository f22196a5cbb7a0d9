"""The part that runs on the capture host: one file, Python 3.4, standard library only.

The harness sends this source down the standard input of `python3 -c BOOT`, so nothing is
installed. A line of JSON options follows, and then a line every second to show that the harness is
still there. The agent answers on standard output in messages: a kind, a length and a body.
"""

import errno
import glob
import hashlib
import json
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time

READY = "csi-harness-ready"
PASSWORD_PROMPT = "csi-harness-password"
BOOT = (
    'import os,sys;os.write(1,os.linesep.join(["","' + READY + '",""]).encode());'
    "s=sys.stdin.buffer;exec(s.read(int(s.readline())))"
)

MESSAGE = struct.Struct(">cI")
RECORDS, STATUS, FACTS, FAULT, ELEVATING = b"R", b"S", b"F", b"!", b"^"

NETLINK_CONNECTOR, SOL_NETLINK, ADD_MEMBERSHIP, SO_RCVBUFFORCE = 11, 270, 1, 33
USUAL_GROUP = 26
# nlmsghdr (length, type, flags, seq, pid), then cn_msg (idx, val, seq, ack, len, flags).
DATAGRAM = struct.Struct("=IHHIIIIIIHH")
NLMSG_DONE = 3

CSI_CODE, FRAME_CODE, OLD_FRAME_CODE = 0xBB, 0xC1, 0xC3
FRAME_HEADER_BYTES = 24
QUEUE_BYTES = 32 << 20
BATCH_BYTES = 1 << 18
BATCH_S = 0.02
ABANDONED_S = 30

_FILES = (
    "/sys/bus/pci/devices/*/vendor",
    "/sys/bus/pci/devices/*/device",
    "/sys/class/net/*/device/device",
    "/sys/class/net/*/flags",
    "/sys/module/iwlwifi/parameters/*",
    "/sys/kernel/debug/ieee80211/phy*/iwlwifi/iwldvm/debug/monitor_tx_rate",
    "/proc/net/connector",
    "/proc/mounts",
    "/proc/sys/kernel/osrelease",
)
_output_lock = threading.Lock()


def send(kind, body):
    """Write one message. A body that is not bytes goes as JSON."""
    if not isinstance(body, bytes):
        body = json.dumps(body).encode()
    with _output_lock:
        sys.stdout.buffer.write(MESSAGE.pack(kind, len(body)) + body)
        sys.stdout.buffer.flush()


def as_record(body, whole_frames=True):
    """The `.dat` record for a code and its body.

    Unless `whole_frames`, what may be other people's traffic is left out: all of a frame record
    after the 802.11 header, and the older kind of report that holds a whole frame.
    """
    if not body or (body[0] == OLD_FRAME_CODE and not whole_frames):
        return b""
    if body[0] == FRAME_CODE and not whole_frames:
        body = body[: 1 + FRAME_HEADER_BYTES]
    return len(body).to_bytes(2, "big") + body


def _read(path):
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _output(*command):
    """What a command that only reports prints; None if it is missing or does not end."""
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        return process.communicate(timeout=5)[0].decode("utf-8", "replace")
    except (OSError, subprocess.TimeoutExpired):
        return None


def facts(root=""):
    """What the doctor needs to know of this host. It only reads."""

    def matching(pattern):
        return {path[len(root) :]: _read(path) for path in sorted(glob.glob(root + pattern))}

    files = {}
    for pattern in _FILES:
        for path, content in matching(pattern).items():
            files[path] = content.decode("utf-8", "replace").strip()
    config = _read(root + "/boot/config-" + files.get("/proc/sys/kernel/osrelease", ""))
    firmware = matching("/lib/firmware/iwlwifi-5000-*")
    firmware.update(matching("/lib/firmware/updates/iwlwifi-5000-*"))
    interfaces = _output("iw", "dev")
    return {
        "uid": os.geteuid(),
        "python": sys.version.split()[0],
        "files": files,
        "firmware": {path: hashlib.sha256(data).hexdigest() for path, data in firmware.items()},
        "debugfs_built": b"CONFIG_IWLWIFI_DEBUGFS=y" in config if config else None,
        "module": (_output("modinfo", "-n", "iwlwifi") or "").strip(),
        "module_parameters": _output("modinfo", "-F", "parm", "iwlwifi") or "",
        "dmesg": re.findall(r".*iwlwifi.*", _output("dmesg") or "")[-200:],
        "managed": _output("nmcli", "-t", "-f", "DEVICE,STATE", "device") or "",
        "programs": sorted(
            {name.decode("utf-8", "replace").strip() for name in matching("/proc/*/comm").values()}
            & {"NetworkManager", "wpa_supplicant", "connmand", "iwd"}
        ),
        "iw": interfaces,
        "interfaces": {
            name: {
                "link": _output("iw", "dev", name, "link") or "",
                "power_save": _output("iw", "dev", name, "get", "power_save") or "",
                "networks": _output("iw", "dev", name, "scan", "dump") or "",  # no new scan
            }
            for name in re.findall(r"Interface (\S+)", interfaces or "")
        },
    }


def connector_group(listing):
    """The driver's netlink group in the text of /proc/net/connector, or None."""
    match = re.search(r"^iwlagn\s+(\d+):1", listing, re.MULTILINE)
    return int(match.group(1)) if match else None


def enlarge_queue(receiver, size_bytes=QUEUE_BYTES):
    """Ask for a long receive queue. Only root may pass the system's limit."""
    try:
        receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, size_bytes)
    except OSError:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, min(size_bytes, 4 << 20))


def connector():
    """A bound socket of the kernel's netlink connector."""
    link = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_CONNECTOR)
    link.bind((0, 0))
    return link


class Traffic(threading.Thread):
    """Pings a host or downloads a file over and over, and counts what comes back."""

    def __init__(self, options):
        super().__init__(daemon=True)
        self.options = options
        self.ping = None
        self.status = {"replies": 0, "downloaded_bytes": 0, "traffic_problem": ""}

    def run(self):
        while True:
            try:
                (self._download if "url" in self.options else self._ping)()
            except Exception as error:  # Whatever it was, report it and try again.
                self.status["traffic_problem"] = str(error)
                time.sleep(1)

    def _ping(self):
        interval = "{:.4f}".format(self.options["interval_s"])
        self.ping = subprocess.Popen(
            ["ping", "-n", "-i", interval, "--", self.options["host"]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for line in self.ping.stdout:
            if b" bytes from " in line:
                self.status["replies"] += 1
                self.status["traffic_problem"] = ""
            elif line.strip() and not line.startswith(b"PING"):
                self.status["traffic_problem"] = line.decode("utf-8", "replace").strip()
        self.ping.wait()
        time.sleep(1)

    def _download(self):
        import urllib.request

        # Through a proxy the file would not come from the peer, and perhaps not over the air.
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.options["url"], timeout=10) as response:
            for block in iter(lambda: response.read(1 << 16), b""):
                self.status["downloaded_bytes"] += len(block)
                self.status["traffic_problem"] = ""

    def stop(self):
        if self.ping and self.ping.poll() is None:
            self.ping.kill()


def attend(leave):
    """Answer the harness, and leave when it does, or when a dead link has silenced it."""
    try:
        while select.select([0], [], [], ABANDONED_S)[0]:
            request = os.read(0, 4096)
            if not request:
                break
            if FACTS in request:
                send(FACTS, facts())
    finally:
        leave()


def forward(link, group, whole_frames, traffic):
    """Pass the driver's records on in batches. While the output blocks, the kernel queues them."""
    overflows, reported_at = 0, None
    while True:
        batch, size = [], 0
        while size < BATCH_BYTES:
            try:
                datagram = link.recv(1 << 16, socket.MSG_DONTWAIT)
            except BlockingIOError:
                break
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
                overflows += 1
                continue
            if len(datagram) > DATAGRAM.size:
                index, value, _, _, length = DATAGRAM.unpack_from(datagram)[5:10]
                if index == group and value == 1 and DATAGRAM.size + length <= len(datagram):
                    body = datagram[DATAGRAM.size : DATAGRAM.size + length]
                    batch.append(as_record(body, whole_frames))
                    size += length
        if reported_at is None or overflows or time.monotonic() - reported_at > 0.5:
            send(STATUS, dict(traffic.status, overflows=overflows, group=group, time=time.time()))
            overflows, reported_at = 0, time.monotonic()
        if batch:
            send(RECORDS, b"".join(batch))
        if size < BATCH_BYTES:
            time.sleep(BATCH_S)


def main():
    options = json.loads(sys.stdin.buffer.readline().decode())
    os.environ["PATH"] = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    os.environ["LC_ALL"] = "C"
    if os.geteuid() != 0 and options["sudo"] and shutil.which("sudo"):
        # Start again as root over the same connection. sudo's words go where the harness reads.
        send(ELEVATING, b"")
        os.dup2(1, 2)
        again = [sys.executable, "-I", "-c", BOOT]
        os.execvp("sudo", ["sudo", "-S", "-p", PASSWORD_PROMPT + "\n", "--"] + again)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    traffic = Traffic(options["traffic"])

    def leave(*_):
        traffic.stop()
        os._exit(0)

    try:
        for name in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(name, leave)
        if options["facts"]:
            send(FACTS, facts())
        listing = _read("/proc/net/connector").decode()
        group = options["group"] or connector_group(listing) or USUAL_GROUP
        link = connector()
        enlarge_queue(link, options["queue_bytes"])
        link.setsockopt(SOL_NETLINK, ADD_MEMBERSHIP, group)
        threading.Thread(target=attend, args=(leave,), daemon=True).start()
        if options["traffic"]:
            traffic.start()
        forward(link, group, options["whole_frames"], traffic)
    except Exception as error:
        send(FAULT, {"errno": getattr(error, "errno", None), "text": str(error)})
    finally:
        leave()


if __name__ == "__main__":
    main()

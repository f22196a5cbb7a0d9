"""The agent, through the kernel's netlink connector and a real OpenSSH server."""

import ast
import functools
import http.server
import os
import signal
import socket
import struct
import threading
from pathlib import Path

import pytest

import csi
from harness.folder.sidecar import read_sidecar
from harness.sources.live_spec import CaptureSpec
from harness.testbed import agent, host
from harness.testbed.receiver import Losses, Receiver

PASSWORD = "sesame $x"


@pytest.fixture
def received(until):
    """The records that bring a receiver's count of frames up to `total`."""

    def collect(receiver, total):
        records = []
        until(lambda: receiver.frames >= total, lambda: records.append(receiver.receive().records))
        return b"".join(records)

    return collect


@pytest.fixture
def typed(monkeypatch):
    """The passwords that the user has yet to type."""
    passwords = []
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: passwords.pop(0))
    return passwords


def test_the_agent_has_the_syntax_of_python_3_4_and_imports_only_its_library():
    tree = ast.parse(Path(agent.__file__).read_bytes().decode("ascii"), feature_version=(3, 4))
    nodes = list(ast.walk(tree))
    assert not [n for n in nodes if isinstance(n, ast.JoinedStr | ast.Starred | ast.ImportFrom)]
    assert not [n for n in nodes if isinstance(n, ast.Dict) and None in n.keys]
    imported = {name.name for n in nodes if isinstance(n, ast.Import) for name in n.names}
    assert {name.partition(".")[0] for name in imported} <= os.sys.stdlib_module_names


def test_datagrams_built_from_the_format_arrive_as_records(desk, card, received):
    """Made here by hand, so that the emulator's idea of the format is not all that is tested."""
    good, other = csi.encode(card(1)), csi.encode(card(1, first=500))

    def datagram(record, index=26, value=1, claimed=None):
        body = record[2:]
        message = struct.pack("=IIIIHH", index, value, 0, 0xDEAD, claimed or len(body), 0xBEEF)
        padded = (message + body).ljust((len(message + body) + 3) // 4 * 4, b"\xff")
        return struct.pack("=IHHII", 16 + len(padded), 3, 0, 0, 0) + padded

    with Receiver(CaptureSpec(local=True)) as receiver, socket.socket(16, 2, 11) as driver:
        driver.bind((0, 0))
        strays = datagram(other, index=7), datagram(other, value=2), datagram(other, claimed=900)
        for data in (*strays, bytes(20), datagram(good)):
            driver.sendto(data, (driver.getsockname()[0], 1 << 25))
        assert received(receiver, 1) == good
        assert not receiver.losses


def test_an_old_kernels_group_can_be_named(desk, card, received):
    with Receiver(CaptureSpec(local=True, group=25)) as receiver:
        desk.driver(26).send(csi.encode(card(3, first=100)))
        desk.driver(25).send(records := csi.encode(card(3)))
        assert received(receiver, 3) == records


def test_the_group_is_read_from_the_kernels_list():
    assert (
        agent.connector_group("Name            ID\ncn_proc         1:1\niwlagn          25:1\n")
        == 25
    )
    assert agent.connector_group("Name            ID\ncn_proc         1:1\n") is None


def test_an_overflow_is_survived_and_its_frames_are_counted(desk, card, until, monkeypatch):
    monkeypatch.setattr(agent, "QUEUE_BYTES", 4096)
    frames, driver, counts = card(201), desk.driver(), []
    with Receiver(CaptureSpec(local=True)) as receiver:
        pid = receiver.feed._connection._process.pid
        os.kill(pid, signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        driver.send(csi.encode(frames[:200]))
        os.kill(pid, signal.SIGCONT)
        until(lambda: receiver.losses.overflows, receiver.receive)
        driver.send(csi.encode(frames[200]))
        until(
            lambda: 201 in counts, lambda: counts.extend(receiver.receive().frames.header["count"])
        )
    assert 1 < receiver.frames < 100
    assert receiver.losses == Losses(frames=201 - receiver.frames, overflows=1)


def test_silence_is_explained_from_the_hosts_own_state(desk, cli, tmp_path):
    result = cli("capture", "--local", "--wait", 0.2, "--out", tmp_path / "a.dat")
    assert result.exit_code == 1
    assert "no CSI in 0.2 s: no Intel 5300" in result.output
    assert not list(tmp_path.iterdir())


def test_ssh_carries_records_byte_for_byte_under_the_oldest_python(laptop, card, received):
    records = csi.encode(card(2000, streams=3))
    with Receiver(CaptureSpec(ssh="root@laptop")) as receiver:
        laptop.driver().send(records)
        assert received(receiver, 2000) == records
        version = receiver.feed.facts()["python"]
        assert [row[1] for row in laptop.sockets("tcp") if row[3] == "0A"] == ["00000000:0016"]
    if old_python := os.environ.get("CSI_HARNESS_OLD_PYTHON"):
        assert version in os.popen(f"{old_python} -V 2>&1").read()


def test_other_peoples_traffic_never_leaves_the_capture_host(laptop, card, until):
    frame = agent.as_record(b"\xc1" + bytes(24) + b"a private letter")
    feed, data = host.HostFeed(CaptureSpec(ssh="root@laptop")), bytearray()
    feed.start()
    laptop.driver().send(frame + (record := csi.encode(card(1))))
    until(lambda: data.endswith(record), lambda: data.extend(feed.read()))
    feed.close()
    assert data == b"\x00\x19\xc1" + bytes(24) + record


def test_sudo_gets_its_password_and_a_pulled_cable_is_survived(
    laptop, card, typed, received, until
):
    typed += ["a slip", PASSWORD]
    frames, driver = card(300), laptop.driver()
    with Receiver(CaptureSpec(ssh="ann@laptop")) as receiver:
        assert not typed
        assert receiver.feed.facts()["uid"] == 0
        driver.send(csi.encode(frames[:100]))
        records = received(receiver, 100)
        laptop.ip("link set cable down")
        try:
            until(lambda: receiver.losses.dropped_links, receiver.receive)
            driver.send(csi.encode(frames[100:200]))
            assert "does not answer" in receiver.feed.why_silent()
        finally:
            laptop.ip("link set cable up")
        until(lambda: receiver.feed.status, receiver.receive)  # The password is not asked again.
        driver.send(csi.encode(frames[200:]))
        records += received(receiver, 200)
    assert records == csi.encode(frames[:100]) + csi.encode(frames[200:])
    assert receiver.losses == Losses(frames=100, dropped_links=1)
    assert receiver.time_s > 1


def test_a_user_who_may_not_use_sudo_is_told_so(laptop, typed):
    typed.append(PASSWORD)
    with pytest.raises(csi.InputError, match=r"needs root, and sudo refused: .*sudoers"):
        Receiver(CaptureSpec(ssh="bob@laptop")).__enter__()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("ann@laptop", "no terminal to ask on"),
        ("nobody-here@laptop", "Permission denied"),
        ("root@laptop:23", "Connection refused"),
    ],
)
def test_a_first_connection_that_fails_gets_one_line(laptop, cli, tmp_path, target, cause):
    result = cli("capture", "--ssh", target, "--out", tmp_path / "a.dat")
    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert cause in line


def test_ping_starts_and_stops_with_the_capture(laptop, desk, until):
    spec = CaptureSpec(ssh="root@laptop", traffic={"rate_hz": 50}, peer=desk.address)
    with Receiver(spec) as receiver:
        until(lambda: receiver.feed.traffic_made().get("replies", 0) >= 10, receiver.receive)
        assert laptop.sockets("raw") or laptop.sockets("icmp")
    until(lambda: not laptop.sockets("raw") and not laptop.sockets("icmp"))


def test_a_peer_that_cannot_be_reached_is_reported(laptop, until):
    spec = CaptureSpec(ssh="root@laptop", traffic="ftp", peer=f"http://{laptop.address}:81/big")
    with Receiver(spec) as receiver:
        until(lambda: "refused" in receiver.feed.status["traffic_problem"], receiver.receive)


def test_capture_downloads_and_reports_the_rates(laptop, desk, card, emulating, cli, tmp_path):
    (tmp_path / "big.bin").write_bytes(bytes(100_000))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = http.server.HTTPServer((desk.address, 8000), handler)

    def serve_then_play():  # As on the air, frames come only of the download.
        for _ in range(3):
            server.handle_request()
        with emulating(laptop.driver(), frames=card(50, rate_hz=100)):
            done.wait()

    done, out = threading.Event(), tmp_path / "a.dat"
    threading.Thread(target=serve_then_play, daemon=True).start()
    traffic = "--traffic", "ftp", "--peer", f"http://{desk.address}:8000/big.bin", "--wait", 100
    result = cli("capture", "--ssh", "root@laptop", "--seconds", 1, "--out", out, *traffic)
    done.set()
    server.server_close()
    assert result.exit_code == 0, result.output
    assert "(100.0/s); no loss; download of" in result.output
    assert read_sidecar(out).origin == "emulated"
    sidecar = Path(f"{out}.json").read_text()
    assert not [word for word in ("laptop", "root", "192.0.2") if word in sidecar]


def test_doctor_over_ssh_ends_with_a_trial_capture(laptop, card, emulating, cli):
    with emulating(laptop.driver(), frames=card(50, rate_hz=200)):
        result = cli("doctor", "--ssh", "root@laptop", "--seconds", 1)
    assert result.exit_code == 1
    assert "FAULT  Intel 5300: no Intel 5300" in result.output
    assert "ok     Root" in result.output
    assert "Trial capture: " in result.output


def test_doctor_without_root_still_checks_the_rest(laptop, cli):
    result = cli("doctor", "--ssh", "bob@laptop")
    assert "FAULT  Root: " in result.output
    assert "FAULT  Intel 5300: " in result.output
    assert "Trial capture: not possible without root" in result.output

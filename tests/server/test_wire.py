import json
import os
import socket
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.tools import TIMONEL

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def line(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode() + b"\r\n"


def ends(kind):
    """One for reading, and one for writing."""
    return os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_requests_arrive_whole_however_they_are_cut(kind):
    (its_input, to_it), (from_it, its_output) = ends(kind), ends(kind)
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen([TIMONEL, "serve"], stdin=its_input, stdout=its_output))
        os.close(its_input), os.close(its_output)
        replies, requests = (stack.enter_context(open(*it)) for it in ((from_it, "rb"), (to_it, "wb")))
        for byte in line(0, "initialize", **HELLO):
            os.write(to_it, bytes([byte]))
        assert json.loads(replies.readline())["id"] == 0
        large = {"message": "ñ" * 300_000, "session_id": "s"}
        # More replies than a pipe holds, and nobody reads them yet.
        requests.write(b"".join(line(n, "tools/list") for n in range(1, 41)))
        requests.write(line(41, "tools/call", name="assert_gates", arguments=large) + line(42, "ping"))
        requests.flush()
        answered = [json.loads(replies.readline()) for _ in range(42)]
        assert sorted(each["id"] for each in answered if "result" in each) == [*range(1, 43)]
    assert server.returncode == 0


def test_a_file_serves_as_its_input(tmp_path):
    (tmp_path / "requests").write_bytes(line(0, "initialize", **HELLO))
    with (tmp_path / "requests").open() as requests:
        done = subprocess.run([TIMONEL, "serve"], stdin=requests, capture_output=True, timeout=60)
    assert (done.returncode, json.loads(done.stdout)["id"]) == (0, 0)

"""Many idle streams, and how long one change takes to reach them all."""

import json
import os
import resource
import select
import socket
import time
import urllib.request
from urllib.parse import urlsplit

from cases import Case, call

COUNT = 10_000


def post(url, case):
    with urllib.request.urlopen(urllib.request.Request(url + case.path, case.body(), case.all_headers())) as reply:
        return reply.headers


def session(url, capabilities):
    """The header that a legacy client sends after its handshake, if the server gives one."""
    params = {"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": {"name": "bench", "version": "1"}}
    given = post(url, Case("", params, "initialize", version="2025-11-25"))["Mcp-Session-Id"]
    return {"Mcp-Session-Id": given} if given else {}


def modern(_url, uri):
    case = Case("", {"notifications": {"resourceSubscriptions": [uri]}}, "subscriptions/listen")
    return "POST", case.all_headers(), case.body()


def legacy(url, uri):
    headers = session(url, {})
    post(url, Case("", {"uri": uri}, "resources/subscribe", version="2025-11-25", headers=headers))
    return "GET", {"Accept": "text/event-stream", **headers}, b""


CASES = [
    ("`subscriptions/listen`", modern, "notes://7"),
    ("a legacy client's GET", legacy, "notes://7"),
    ("a resource that is read for each caller", modern, "own://7"),
]


def connect(stack, url, request, uri):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    streams = []
    for _ in range(COUNT):
        method, headers, body = request(url, uri)
        lines = [f"{name}: {value}\r\n" for name, value in {**headers, "Host": "localhost", "Content-Length": len(body)}.items()]
        stream = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port)))
        stream.sendall(f"{method} /api/mcp HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + body)
        assert stream.recv(4096).startswith(b"HTTP/1.1 200")
        streams.append(stream)
    return streams


def milliseconds_to_reach(url, streams, uri):
    """From the call that makes the change until the last stream has been read."""
    waiting = {stream.fileno() for stream in streams}
    expected = json.dumps(uri).encode()
    with select.epoll() as ready:
        for descriptor in waiting:
            ready.register(descriptor, select.EPOLLIN)
        start = time.monotonic()
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as trigger:
            body = Case("", call("touch")).body()
            head = f"POST /api/mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            trigger.sendall(head.encode() + body)
            while waiting:
                # A reader that slept in `poll` would have the server wake it, which no remote client does.
                time.sleep(0.001)
                events = ready.poll(5)
                assert events, f"{len(waiting)} streams heard nothing"
                for descriptor, _ in events:
                    if expected in os.read(descriptor, 4096):
                        waiting.remove(descriptor)
        return (time.monotonic() - start) * 1000

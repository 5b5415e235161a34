"""Small single calls skip ASGI and are served together. No client can tell."""

import contextlib
import http.client
import json
import signal
import socket

import pytest

from harness.servers import eventually

QUESTION = {"actions": ["a", "b"]}


def request(path, body, *headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"POST {path} HTTP/1.1", "Host: x", f"Content-Length: {len(content)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + content


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def read(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read()), response.headers


def accepted(server):
    """A connection that the server already reads from, as a new one may not be yet."""
    connection = connect(server)
    connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
    read(connection)
    return connection


def at_once(server, requests):
    """The server is stopped while they are sent, so it finds them all in one turn."""
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(accepted(server)) for _ in requests]
        server.process.send_signal(signal.SIGSTOP)
        try:
            for each, sent in zip(connections, requests):
                each.sendall(sent)
        finally:
            server.process.send_signal(signal.SIGCONT)
        return [read(each)[:2] for each in connections]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict", QUESTION | {"event_id": "again"}),
        ("/predict", {"actions": ["a", "a"]}),
        ("/predict", b'{"actions": ["a"], "features": {"x": NaN}}'),
        ("/predict", b"{"),
        ("/reward", {"event_id": "nobody's", "reward": 1}),
        ("/learn", QUESTION),
    ],
)
def test_it_answers_as_the_long_way_does(sqlite_service, path, body):
    path, answers = f"/models/{sqlite_service.create()}{path}", []
    for query in ("", "?the-long-way"):
        with connect(sqlite_service) as connection:
            connection.sendall(request(path + query, body, "X-Request-Id: mine"))
            status, answer, headers = read(connection)
        assert headers["date"]
        answers.append((status, answer, {k: v for k, v in headers.items() if k != "date"}))
    assert answers[0] == answers[1]


def test_a_bad_call_spoils_none_of_those_that_came_with_it(server):
    name = server.create()
    server.post("/predict", model=name, event_id="taken", actions=["c"])
    bodies = [QUESTION | {"event_id": str(number)} for number in range(12)]
    bodies[2] = {"actions": ["a", "a"]}
    bodies[5] |= {"features": {"x": [1, "mixed"]}}
    bodies[8] |= {"event_id": "taken"}
    answers = at_once(server, [request(f"/models/{name}/predict", each) for each in bodies])
    refused = {at: status for at, (status, _) in enumerate(answers) if status != 200}
    assert refused == {2: 422, 5: 422, 8: 409}
    assert answers[2][1]["errors"][0]["pointer"] == "/actions/1"
    assert all(answers[at][1]["event_id"] == str(at) for at in set(range(12)) - set(refused))

    rewards = [{"event_id": each, "reward": 1} for each in ("0", "2", "1", "3")]
    rewards.append({"event_id": "4"})
    answers = at_once(server, [request(f"/models/{name}/reward", each) for each in rewards])
    assert [status for status, _ in answers] == [200, 404, 200, 200, 422]
    assert (server.stats(name)["decisions"], server.stats(name)["learned"]) == (10, 3)


def test_pipelined_calls_are_answered_in_order_however_they_are_cut(sqlite_service):
    path = f"/models/{sqlite_service.create()}/predict"
    bodies = [QUESTION | {"event_id": "first"}, b"{", QUESTION | {"event_id": "last"}]
    sent = b"".join(request(path, each) for each in bodies[:-1])
    sent += request(path, bodies[-1], "Connection: close")
    for size in (len(sent), 7):
        with connect(sqlite_service) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for start in range(0, len(sent), size):
                connection.sendall(sent[start : start + size])
            first, second, last = connection.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
        assert b'"event_id":"first"' in first
        assert second.startswith(b"422")
        assert b'"event_id":"last"' in last
        assert b"connection: close" in last


def test_a_client_that_leaves_within_its_body_gives_up_its_place(start_server, tmp_path):
    server = start_server(f"sqlite:///{tmp_path}/store.db", "--max-in-flight", 1)

    def status():
        return server.http.post("/predict", json=QUESTION).status_code

    with accepted(server) as connection:
        connection.sendall(request("/predict", QUESTION)[:-3])
        server.http.get("/healthz")  # By its answer, the server has read the head.
        assert status() == 503
    eventually(lambda: status() == 200)

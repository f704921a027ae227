"""A connection stays open no longer than its answer is wanted, as the server sees it."""

import gzip
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from kdoctor.kube.errors import ApiError
from kdoctor.kube.login.pool import open_pool
from kdoctor.kube.transfer import Received, transfer

LONG = b"HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n"
BEGINNINGS = {
    "headers": b"HTTP/1.1 200 OK\r\nX-Padding: ",
    "body": LONG,
    "chunked body": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\n",
    "body of unknown length": b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n",
}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        yield listener


@pytest.fixture
def get(listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with open_pool(url, ssl.create_default_context()) as pool:
        yield lambda timeout: transfer(pool, "GET", url, {}, None, timeout)


@pytest.fixture
def serve(listener):
    """Runs a function on the server's end of the first connection."""

    def accept(answer):
        with listener.accept()[0] as connection:
            connection.settimeout(30)
            connection.recv(9999)
            return answer(connection)

    with ThreadPoolExecutor() as thread:
        yield lambda answer: thread.submit(accept, answer)


def trickle(connection, beginning):
    """Whether the client hangs up."""
    connection.sendall(beginning)
    connection.settimeout(0.02)
    try:
        for _ in range(1000):
            connection.sendall(b"x")
            with suppress(TimeoutError):
                return connection.recv(1) == b""
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("part", BEGINNINGS)
def test_a_request_that_times_out_hangs_up(serve, get, part):
    hung_up = serve(lambda connection: trickle(connection, BEGINNINGS[part]))
    with pytest.raises(ApiError) as failure:
        get(0.5).body()
    assert failure.value.reason == "timeout"
    assert hung_up.result()


def test_the_server_is_not_left_sending_what_nobody_reads(serve, get):
    hung_up = serve(lambda connection: trickle(connection, LONG + bytes(200_000)))
    chunks = get(None).chunks()
    next(chunks)
    chunks.close()
    assert hung_up.result()


def test_a_connection_whose_answer_was_read_is_used_again(serve, get):
    def answer_twice(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\none")
        connection.recv(9999)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\ntwo")

    serve(answer_twice)
    assert [get(30).body(), get(30).body()] == [b"one", b"two"]


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_a_packed_body_comes_whole_or_not_at_all(mocker, size):
    def body(packed):
        chunks = (packed[at : at + size] for at in range(0, len(packed), size))
        return Received(mocker.Mock(headers={"Content-Encoding": "gzip"}), chunks).body()

    packed = gzip.compress(bytes(1 << 20)) + gzip.compress(b"end")
    assert body(packed) == bytes(1 << 20) + b"end"
    for broken in (packed[:-1], packed[:500], packed + b"junk"):
        with pytest.raises(ApiError, match="cannot be unpacked"):
            body(broken)

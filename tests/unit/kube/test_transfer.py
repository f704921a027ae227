"""A body is read while it comes, and no longer than it is wanted."""

import threading

import pytest

from kdoctor.kube.transfer import transfer


@pytest.fixture
def endless(mocker):
    """A response that sends a chunk whenever it is let."""
    response = mocker.Mock(headers={}, may_send=threading.Semaphore(0), closed=threading.Event())
    response.read = lambda *_, **__: response.may_send.acquire(timeout=30) * b"chunk"
    response.close = response.closed.set
    return response


def test_the_server_is_not_left_sending_what_nobody_reads(mocker, endless):
    pool = mocker.Mock(urlopen=lambda *_, **__: endless)
    chunks = transfer(pool, "GET", "/", {}, None, None).chunks()
    endless.may_send.release()
    assert next(chunks) == b"chunk"

    chunks.close()
    endless.may_send.release()
    assert endless.closed.wait(30)

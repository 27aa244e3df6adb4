"""Replies that are lost or refused on their way from a real server."""

import socket

import httpx2 as httpx
import pytest

from mnemolog import CommitUnknownError, OverloadedError
from mnemolog.remote import RemoteMemory, ServerError, transport


class Network:
    def __init__(self):
        self.faults, self.sent, self.waits = [], 0, []

    def sleep(self, seconds):
        self.waits.append(seconds)


@pytest.fixture
def network(monkeypatch):
    """Each of its `faults` takes a function that delivers a request, and answers in the server's place."""
    network, send = Network(), httpx.HTTPTransport.handle_request

    def handle_request(self, request):
        network.sent += 1
        return network.faults.pop(0)(lambda: send(self, request)) if network.faults else send(self, request)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle_request)
    monkeypatch.setattr(transport, "time", network)
    return network


def lost(deliver):
    deliver().read()
    raise httpx.ReadError("reset")


def busy(deliver):
    error = {"type": "rate_limited", "message": "slow down"}
    return httpx.Response(429, json={"error": error}, headers={"Retry-After": "1"})


def gateway_timeout(deliver):
    deliver().read()
    return httpx.Response(504, text="<h1>Timeout</h1>")


def test_a_write_takes_effect_once_however_often_it_is_sent(remote, network):
    network.faults = [lost, busy, gateway_timeout]
    id = remote.observe("Only once.")
    assert network.waits == [0.25, 1, 1]
    assert [one.id for one in remote.episodes()] == [id]
    network.faults = [lost]
    assert remote.unlearn({"episode": id}, "asked").removed.episodes == 1
    assert len(remote.unlearn_history()) == 1


def test_a_write_that_stays_in_doubt_gives_the_key_to_repeat_it_with(remote, network):
    network.faults = [lost, busy, busy, busy]
    with pytest.raises(CommitUnknownError, match="idempotency_key=") as caught:
        remote.observe("Only once.")
    remote.observe("Only once.", idempotency_key=str(caught.value).split("'")[-2])
    assert len(remote.episodes()) == 1


def test_a_change_with_no_idempotency_key_is_sent_again_only_if_it_did_not_run(remote, network):
    network.faults = [busy, lost]
    with pytest.raises(CommitUnknownError):
        remote.keys.add("read", [remote.scope_name])
    assert network.sent == 2
    assert sum(key.scopes == [remote.scope_name] for key in remote.keys.list()) == 1


def test_what_cannot_have_been_stored_is_not_in_doubt(remote, network):
    network.faults = [busy] * 4
    with pytest.raises(OverloadedError, match="slow down"):
        remote.observe("Tea.")
    network.faults = [lost] * 4
    with pytest.raises(ServerError, match="no reply"):
        remote.recall("tea")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with RemoteMemory(f"http://127.0.0.1:{silent.getsockname()[1]}") as db, pytest.raises(ServerError):
            db.observe("Tea.")


def test_a_wrong_address_is_not_taken_for_a_missing_episode(served_store, remote, network):
    with (
        RemoteMemory(served_store[1].url + "/v1") as db,
        pytest.raises(ServerError, match="/v1/v1/get_episode"),
    ):
        db.get_episode(1)
    network.faults = [lambda deliver: httpx.Response(200, text="<h1>Sign in</h1>")]
    with pytest.raises(ServerError, match="is it a Mnemolog server"):
        remote.get_episode(1)

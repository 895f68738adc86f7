"""The routes of secrets, through E2B's own client, and the files behind them."""

import pytest
from e2b import Secret
from e2b.exceptions import SecretException, SecretNotFoundException

VALUE = "sk-0a1b2c3d4e5f-never-shown"


@pytest.fixture
def server(server):
    yield server
    for secret in server.call("GET", "/secrets").json:
        server.call("DELETE", f"/secrets/{secret['secretID']}")


def test_e2bs_client_stores_updates_lists_and_deletes(server):
    made = Secret.create("Open-AI", VALUE, metadata={"team": "é"})
    assert (made.name, made.version, made.metadata) == ("open-ai", 1, {"team": "é"})
    assert Secret.fill(made) == "${e2b.secrets.open-ai}"
    assert Secret.get_info("OPEN-ai") == Secret.get_info(made.secret_id) == made
    with pytest.raises(SecretException, match="409.*already a secret named open-ai"):
        Secret.create("open-ai", "other")

    updated = Secret.update("open-ai", VALUE + "2")
    assert (updated.version, updated.metadata, updated.created_at) == (2, made.metadata, made.created_at)
    assert Secret.update(made.secret_id, VALUE, metadata={}).metadata == {}
    hidden = Secret.create("hidden", VALUE, randomized_placeholder=True)
    assert Secret.fill(hidden).startswith("${e2b.secrets.v2.") and "hidden" not in hidden.placeholder
    assert "placeholder" not in server.call("GET", "/secrets/hidden?includePlaceholder=false").json

    Secret.create("third", "")
    pages = Secret.list(limit=2)
    assert [each.name for each in pages.next_items()] == ["open-ai", "hidden"]
    assert Secret.destroy("open-ai") and not Secret.destroy("open-ai") and not Secret.exists("open-ai")
    assert [each.name for each in pages.next_items()] == ["third"] and not pages.has_next
    with pytest.raises(SecretNotFoundException):
        Secret.update("open-ai", VALUE)
    assert VALUE.encode() not in server.call("GET", "/secrets").body


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        *(({"name": name}, "name") for name in ("", "a.b", "é", "a" * 129, "SEC_a", None, 5)),
        *(({"value": VALUE + end}, "control character") for end in ("\n", "\r", "\r\nX: y", "\x7f")),
        ({"value": VALUE + "\0"}, "value"),
        ({"value": VALUE + "\ud800"}, "Unicode"),
        ({"value": VALUE * 1000}, "at most 16384 bytes"),
        ({"value": None}, "value"),
        ({"metadata": {"a": 1}}, "metadata"),
        ({"metadata": {"a": "b" * 1025}}, "metadata"),
        ({"metadata": {str(key): "" for key in range(33)}}, "metadata"),
    ],
)
def test_a_bad_secret_is_refused_without_being_repeated(server, fields, cause):
    reply = server.call("POST", "/secrets", {"name": "good", "value": VALUE} | fields)
    assert reply.status == 400 and cause in reply.json["message"] and VALUE.encode() not in reply.body
    assert server.call("GET", "/secrets").json == []


def test_secrets_outlast_a_kill_and_a_damaged_file_costs_only_itself(serve):
    server = serve()
    kept, deleted, damaged = (Secret.create(name, VALUE) for name in ("kept", "deleted", "damaged"))
    Secret.update("kept", "second")
    Secret.destroy("deleted")
    folder = server.state / "secrets"
    files = [folder / f"{each.secret_id}.secret" for each in (kept, damaged)]
    assert {path: path.stat().st_mode & 0o777 for path in folder.iterdir()} == dict.fromkeys(files, 0o600)
    before = Secret.get_info("kept")
    server.stop(9)
    files[1].write_bytes(files[1].read_bytes()[:-30])
    server.start()
    assert Secret.list().next_items() == [before]
    assert damaged.secret_id in server.stderr and VALUE not in server.stderr and files[1].exists()


def test_without_state_a_secret_is_only_in_memory(serve):
    server = serve("--no-state")
    Secret.create("brief", VALUE)
    assert Secret.exists("brief")
    server.stop()
    server.start()
    assert not Secret.exists("brief")

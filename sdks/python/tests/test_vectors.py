import json

import pytest
from onceward.requests import keys
from onceward.requests.answers import Substitute, problem
from onceward.requests.fingerprint import Content, digest, fingerprint
from support.servers import vectors


@pytest.mark.parametrize("vector", vectors("keys.json", "request_keys"), ids=lambda v: v["name"])
def test_request_keys(vector):
    try:
        key = keys.find(lambda _: vector["values"])
    except Substitute as refusal:
        assert (refusal.outcome, vector["key"]) == ("key_invalid", None)
    else:
        assert key == vector["key"]


@pytest.mark.parametrize("vector", vectors("keys.json", "callers"))
def test_callers(vector):
    assert digest("caller", vector["identity"].encode()).hex() == vector["digest"]


@pytest.mark.parametrize(
    "vector",
    vectors("fingerprints.json", "requests") + vectors("fingerprints.json", "raw_forms"),
    ids=lambda vector: vector["name"],
)
def test_fingerprints(vector):
    path, _, query = vector["target"].encode().partition(b"?")
    body = bytes.fromhex(vector["body_hex"]) if "body_hex" in vector else vector["body"].encode()
    content = Content(vector["method"], path, query, (vector["content_type"] or "").encode(), body)
    assert fingerprint(content).hex() == vector["fingerprint"]


@pytest.mark.parametrize(
    ("content_type", "form"),
    [
        (b"application/json", b"[" * 100_000 + b"%d"),
        (b"application/json", b"[NaN, %d]"),
        (b"application/x-www-form-urlencoded", b"a&" * 10_001 + b"%d"),
        (b"multipart/mixed; boundary=b", b"--b\r\n\r\n\r\n--b--\r\n%d"),
        (b"multipart/mixed; boundary=b", b"--b\r\nbad %d\r\n\r\n\r\n--b--"),
        (b"multipart/mixed; boundary=b", b"--b\r\n\r\n\r\n" * 1002 + b"%d\r\n--b--"),
    ],
    ids=range(6),
)
def test_bodies_that_do_not_parse_stay_apart(content_type, form):
    assert (
        len({fingerprint(Content("POST", b"/", b"", content_type, form % n)) for n in (1, 2)}) == 2
    )


@pytest.mark.parametrize("vector", vectors("answers.json", "problems"))
def test_problems(vector):
    document = vector["document"]
    status, headers, body = problem(document["code"], document["detail"]).answer
    assert (status, json.loads(body)) == (document["status"], document)
    assert {name.decode(): value.decode() for name, value in headers} == vector["headers"]

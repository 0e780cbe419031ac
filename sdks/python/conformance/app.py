"""The app that the conformance suite drives. See conformance/README.md at the repository's root."""

import asyncio
import contextlib
import http.client
import os
import socket
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Annotated, Any, NotRequired

import uvicorn
from fastapi import Depends, FastAPI, Header, Request, Response
from onceward import Attempt, Finding, Onceward, Requests, exact_json
from onceward.fastapi import idempotent, install
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.orm import Session, sessionmaker
from typing_extensions import TypedDict

DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql"}

database = os.environ["CONFORMANCE_DATABASE"]
url = make_url(database)
sessions = sessionmaker(create_engine(url.set(drivername=DRIVERS[url.drivername], query={})))
ow = Onceward(
    database,
    url=os.environ["CONFORMANCE_ONCEWARD"],
    token=os.environ["CONFORMANCE_TOKEN"],
    requests=Requests(lease="4s"),
)


class Payload(TypedDict):
    id: str
    note: NotRequired[str]
    amount: NotRequired[Decimal]


class ProviderError(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


class Declined(ProviderError):
    pass


class Busy(ProviderError):
    pass


def call(method: str, path: str, key: str = "", payload: Payload | None = None) -> Response:
    address = os.environ["CONFORMANCE_PROVIDER"].removeprefix("http://").rstrip("/")
    with contextlib.closing(http.client.HTTPConnection(address)) as connection:
        body = exact_json.dumps(payload).encode() if payload else None
        connection.request(method, path, body, {"Idempotency-Key": key} if key else {})
        answer = connection.getresponse()
        kept = {name: value for name, value in answer.getheaders() if name.lower() == "retry-after"}
        response = Response(answer.read(), answer.status, kept, "application/json")
    if answer.status >= 300:
        raise {422: Declined, 429: Busy}.get(answer.status, ProviderError)(response)
    return response


def send(prefix: str, payload: Payload, attempt: Attempt) -> Any:
    response = call("POST", f"/{prefix}/{payload['id']}", attempt.key, payload)
    return exact_json.loads(bytes(response.body).decode())


@ow.effect("keyed", timeout="1s", key_ttl="24h")
async def keyed(payload: Payload, attempt: Attempt) -> Any:
    return await asyncio.to_thread(send, "keyed", payload, attempt)


@ow.effect("bare", timeout="1s", refused_on=Declined, not_applied_on=Busy)
def bare(payload: Payload, attempt: Attempt) -> Any:
    return send("bare", payload, attempt)


@ow.effect("lookup", timeout="1s")
def looked_up(payload: Payload, attempt: Attempt) -> Any:
    return send("bare", payload, attempt)


@looked_up.lookup(after="2s")
def find(payload: Payload) -> Finding:
    try:
        call("GET", f"/lookup/{payload['id']}")
    except ProviderError as error:
        if error.response.status_code != 404:
            raise
        return Finding.absent()
    return Finding.found()


# The vectors of effect keys name these.
for name in ("point", "email.paid", "mail"):
    ow.effect_type(name, Payload)


def work(session: Session, id: str) -> Response:
    session.execute(text("INSERT INTO writes VALUES (:id)"), {"id": id})
    return call("POST", f"/bare/{id}", id, {"id": id})


def answer_as_provider(session: Session, id: str) -> Response:
    try:
        return work(session, id)
    except ProviderError as error:
        return error.response


@ow.once("conformance", id=lambda event: event["id"])
def process(session: Session, event: dict[str, Any]) -> None:
    for entry in event["entries"]:
        ow.ledger.post(session, "point", entry["event_id"], entry["account"], entry["amount"])
    for effect in event["effects"]:
        ow[effect["type"]].enqueue(
            session,
            effect["event_id"],
            effect["payload"],
            recipient=effect.get("recipient"),
            ordering_key=effect.get("ordering_key"),
        )
    work(session, event["id"])


@contextlib.asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with ow.worker():
        print("The app is ready", flush=True)
        yield


app = FastAPI(lifespan=lifespan)
install(app, ow)


async def user(x_user: Annotated[str | None, Header()] = None) -> str | None:
    return x_user


async def event_of(request: Request) -> Any:
    return exact_json.loads((await request.body()).decode())


RequestId = Annotated[str, Header(alias="x-request-id")]
METHODS = ["POST", "PUT", "PATCH", "DELETE"]


@app.post("/events")
def deliver(event: Annotated[Any, Depends(event_of)]) -> None:
    with sessions() as session:
        process(session, event)


@app.api_route("/orders{below:path}", methods=METHODS)
def order(
    id: RequestId, session: Annotated[Session, Depends(idempotent(sessions, caller=user))]
) -> Response:
    return answer_as_provider(session, id)


@app.post("/payments", dependencies=[Depends(idempotent(caller=user, transactional=False))])
def pay(id: RequestId) -> Response:
    with sessions.begin() as session:
        return answer_as_provider(session, id)


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", int(os.environ["CONFORMANCE_PORT"])))
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

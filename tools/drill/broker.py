"""The drill's own NATS, and just enough of its protocol to publish and count unacked events."""

import asyncio
import json
from pathlib import Path
from typing import Any

from rig.ports import LOOPBACK, free_port
from rig.servers import nats

from .service import Service

# The name of the stream, its subject and its consumer.
NAME = "drill"
ANSWER_LIMIT_SECONDS = 5.0


class Broker(Service):
    def __init__(self, folder: Path, log: Path) -> None:
        self.port = free_port()
        self.url = f"nats://{LOOPBACK}:{self.port}"
        super().__init__(nats.spec(folder, self.port), log)

    async def make_stream(self) -> None:
        await self._request(f"$JS.API.STREAM.CREATE.{NAME}", {"name": NAME, "storage": "file"})

    async def publish(self, event: object) -> None:
        """Raises `OSError` unless the broker says that it has stored the event."""
        await self._request(NAME, event)

    async def unacknowledged(self) -> int:
        consumer = await self._request(f"$JS.API.CONSUMER.INFO.{NAME}.{NAME}")
        return int(consumer["num_pending"] + consumer["num_ack_pending"])

    async def _request(self, subject: str, body: object = None) -> Any:
        text = "" if body is None else json.dumps(body)
        reader, writer = await asyncio.open_connection(LOOPBACK, self.port)
        inbox = f"answer.{writer.get_extra_info('sockname')[1]}"
        commands = ['CONNECT {"verbose":false}', f"SUB {inbox} 1"]
        commands += [f"PUB {subject} {inbox} {len(text)}", text, ""]
        try:
            async with asyncio.timeout(ANSWER_LIMIT_SECONDS):
                writer.write("\r\n".join(commands).encode())
                await reader.readuntil(b"\r\nMSG ")
                await reader.readuntil(b"\r\n")
                answer = json.loads(await reader.readuntil(b"\r\n"))
        except asyncio.IncompleteReadError as error:
            raise ConnectionError("no answer") from error
        finally:
            writer.close()
        if "error" in answer:
            raise ConnectionError(answer["error"])
        return answer

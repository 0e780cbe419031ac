"""`onceward sandbox`: the shop and providers at the receiving end, and their journal."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from rig.servers.onceward import sandbox_spec

from .history import Act
from .http_client import Endpoint
from .service import Service

# A provider refuses every effect that has this in its body.
REFUSED_NOTE = "refuse-me"
RECEIPT_PREFIX = {"shop": "ch", "provider": "op", "smtp": "mail"}
MAIL_DOMAIN = "@drill.test"


class Sandbox(Service):
    shop: Endpoint
    provider: Endpoint
    smtp_url: str

    def __init__(self, binary: Path, log: Path, memory: str) -> None:
        super().__init__(sandbox_spec(binary, f"--key-ttl={memory}"), log)

    def on_ready(self, line: bytes) -> None:
        urls = json.loads(line)
        self.shop, self.provider = Endpoint(urls["shop"]), Endpoint(urls["provider"])
        self.smtp_url = urls["smtp"]

    async def add_fault(self, service: str, when: str, action: str, **more: object) -> None:
        fault = {"service": service, "when": when, "action": action, **more}
        await self.provider.json("POST", "/_sandbox/faults", fault)

    async def refuse_marked_effects(self) -> None:
        for service in ("shop", "provider"):
            await self.add_fault(
                service, "before", "fail", status=422, times=0, contains=REFUSED_NOTE
            )

    async def slow_some_lock_holders(self) -> None:
        """Gives another request time to overtake a holder, if the lock were broken."""
        await self.add_fault(
            "shop", "before", "delay", delay="100ms", times=0, every=3, contains="/locked/"
        )

    async def clear_faults(self) -> None:
        await self.provider.json("DELETE", "/_sandbox/faults")

    async def read(self, resource: str) -> list[dict[str, Any]]:
        return list(await self.provider.json("GET", f"/_sandbox/{resource}"))

    async def acts(self) -> dict[str, list[Act]]:
        """The journal, grouped by the id in each body or address, and not by Onceward's keys."""
        acts: dict[str, list[Act]] = {}
        serials: Counter[str] = Counter()

        # Each entry is reduced as it is parsed, so a million whole entries are never in memory.
        def take(entry: dict[str, Any]) -> dict[str, Any] | None:
            if "number" in entry:
                service = entry["service"]
                serials[service] += 1
                receipt = f"{RECEIPT_PREFIX[service]}_{serials[service]}"
                fence = int(entry["headers"].get("onceward-fence", 0))
                address = (entry["recipient"] or "").removesuffix(MAIL_DOMAIN)
                act = Act(entry["number"], entry["at"], receipt, fence)
                acts.setdefault(address or json.loads(entry["body"])["id"], []).append(act)
                return None
            return entry

        json.loads((await self.provider.call("GET", "/_sandbox/journal")).body, object_hook=take)
        return acts

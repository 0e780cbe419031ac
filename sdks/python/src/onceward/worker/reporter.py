"""Delivers reports. Those that arrive during one request share the next."""

import logging
import queue

from ..errors import NodeError
from .api import MAX_BATCH, Api
from .backoff import Backoff
from .call import Report
from .leases import Leases

_log = logging.getLogger("onceward")

# One more report may follow. Onceward takes 2 MiB, but proxies often take only 1.
_FULL_BYTES = 600 << 10


class Reporter:
    def __init__(self, api: Api, leases: Leases) -> None:
        self.backoff = Backoff("Reporting outcomes")
        self.insists = True
        self._api = api
        self._leases = leases
        # Slots bound it.
        self._waiting: queue.SimpleQueue[Report | None] = queue.SimpleQueue()

    def add(self, report: Report) -> None:
        self._waiting.put(report)

    def close(self) -> None:
        """Call it only when no call is held."""
        self._waiting.put(None)

    def deliver_until_closed(self) -> None:
        while first := self._waiting.get():
            batch, size = [first], len(first.json)
            while len(batch) < MAX_BATCH and size < _FULL_BYTES and not self._waiting.empty():
                if report := self._waiting.get():
                    batch.append(report)
                    size += len(report.json)
            self._deliver(batch)
            self._leases.release(report.token for report in batch)
        self._api.close()

    def _deliver(self, batch: list[Report]) -> None:
        while True:
            try:
                self._api.report(batch)
            except Exception as error:
                # With a 400, Onceward has recorded the reports that it could. Any other refusal,
                # such as a 401 while tokens are rotated, has recorded none.
                if not self.insists or (isinstance(error, NodeError) and error.status == 400):
                    _log.error("A report is given up, which leaves its effect in doubt. %s", error)
                    return
                self.backoff.wait_after(error)
            else:
                self.backoff.succeeded()
                return

"""How many of one provider's calls this worker can start now."""

import threading

# How long a poll waits for more slots, so that quick handlers do not cause a poll each.
_LINGER_SECONDS = 0.002


class Slots:
    """A slot is free when its handler ends, so that the next poll overlaps the report.

    But at most twice as many calls as there are slots may be unreported.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._freed = threading.Condition(threading.Lock())
        self._running = self._unreported = self._wanted = 0
        self._is_closed = False

    def await_free(self) -> int:
        """Waits for a free slot, and briefly for all. Returns how many, or 0 once it is closed."""
        with self._freed:
            for wanted, patience in ((1, None), (self._size, _LINGER_SECONDS)):
                self._wanted = wanted
                self._freed.wait_for(self._has_enough, patience)
            return 0 if self._is_closed else self._free()

    def started(self) -> None:
        self._change(1, 1)

    def ended(self) -> None:
        self._change(-1, 0)

    def reported(self) -> None:
        self._change(0, -1)

    def close(self) -> None:
        self._is_closed = True
        self._change(0, 0)

    def _change(self, running: int, unreported: int) -> None:
        with self._freed:
            self._running += running
            self._unreported += unreported
            if self._has_enough():
                self._freed.notify()

    def _has_enough(self) -> bool:
        return self._is_closed or self._free() >= self._wanted

    def _free(self) -> int:
        return min(self._size - self._running, 2 * self._size - self._unreported)

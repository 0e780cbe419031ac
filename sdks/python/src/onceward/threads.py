"""The library's threads. They are daemons, so that a handler that hangs cannot stop an exit."""

import queue
import threading
from collections.abc import Callable


def spawn(name: str, loop: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=loop, name=f"onceward-{name}", daemon=True)
    thread.start()
    return thread


class Crew:
    """Starts each task at once, on an idle thread or a new one. Callers bound their tasks."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def run(self, task: Callable[[], None]) -> None:
        """If this raises, the task will never run."""
        if not self._idle.acquire(blocking=False):
            spawn(self._name, self._work)
        self._tasks.put(task)

    def close(self) -> None:
        self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
            self._idle.release()
        self._tasks.put(None)

"""Turns the signals that end a run into an exception, so that `with` blocks stop the servers."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


@contextmanager
def cleanup_stack() -> Iterator[ExitStack]:
    """An `ExitStack` that also unwinds on a signal. No signal interrupts the unwinding."""
    # A signal that is ignored already, as under nohup, stays ignored.
    previous = {
        number: signal.signal(number, _exit)
        for number in ENDING_SIGNALS
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        with ExitStack() as stack:
            try:
                yield stack
            finally:
                _ignore_signals()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _exit(number: int, _frame: object) -> None:
    _ignore_signals()
    raise SystemExit(128 + number)


def _ignore_signals() -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)

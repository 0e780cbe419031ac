"""Onceward's own exceptions. A database driver's exceptions pass through unchanged."""

from collections.abc import Iterator

_MAX_CAUSES = 16


class OncewardError(Exception):
    """The base of the exceptions below."""


class TransactionError(OncewardError):
    """A call was made outside a transaction, or its transaction cannot commit."""


class PartialCommitError(TransactionError):
    """An event failed, but its mark had committed."""


class ConflictError(OncewardError):
    """An entry or effect already exists with other contents. Trying again will not help."""


class RefusedError(OncewardError):
    """The ledger refused an entry. If the transaction commits all the same, that is final."""


class MissingEntryError(OncewardError):
    """There is no entry to refund: it was refused, or has not been posted yet."""


class SchemaError(OncewardError):
    """The database does not have a schema that this library can use."""


class NodeError(OncewardError):
    """Onceward's binary did not start, cannot be reached, or refused what the worker asked."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Whether the same request may work later, with nothing changed on our side."""
        return self.status is None or self.status in (408, 429) or self.status >= 500


def unexpected(result: object) -> OncewardError:
    """For a result that a later version of the schema has added."""
    return OncewardError(f"The database answered {result!r}, which this library does not know.")


def causes(error: BaseException) -> Iterator[BaseException]:
    """`error`, and then what was being handled as each was raised."""
    link: BaseException | None = error
    for _ in range(_MAX_CAUSES):
        if link is None:
            return
        yield link
        link = link.__cause__ or link.__context__


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")


def describe(error: BaseException) -> str:
    """The text that is stored. It has only our own messages, since others quote secrets."""
    return ", caused by ".join(
        f"{type(each).__name__}: {each}"
        if isinstance(each, OncewardError)
        else class_name(type(each))
        for each in causes(error)
    )

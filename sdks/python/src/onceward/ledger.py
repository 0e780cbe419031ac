"""Changes balances in the application's transaction."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, cast, get_args

from . import values
from .db.driver import Driver
from .db.operation import operation
from .errors import ConflictError, MissingEntryError, RefusedError, unexpected
from .values import Amount, Id

Reversed = Literal["posted", "duplicate", "missing"]
Recomputed = Literal["posted", "unchanged", "stale"]

_MEMO_BYTES = 1000


class Ledger:
    """Each call takes your session or connection first. Its exceptions leave that usable."""

    @operation
    async def post(
        self,
        db: Driver,
        type: str,
        event_id: Id,
        account: Id,
        amount: Amount,
        *,
        unit: str = "points",
        expires_at: datetime | None = None,
        memo: str | None = None,
    ) -> bool:
        """Adds an amount to an account, once for each type and event id.

        Returns False for a duplicate, or if its reversal came first. Raises `RefusedError` if it
        would overdraw the account, and `ConflictError` if it was posted with other values.
        """
        result = await db.write(
            "post",
            **_entry(type, event_id),
            account=values.account("account", account),
            amount=values.amount("amount", amount),
            unit=values.name("unit", unit),
            expires_at=values.instant("expires_at", expires_at),
            memo=_memo(memo),
        )
        return _is_posted(result, type, event_id, f"{amount} {unit} would overdraw {account}")

    @operation
    async def transfer(
        self,
        db: Driver,
        type: str,
        event_id: Id,
        from_account: Id,
        to_account: Id,
        amount: Amount,
        *,
        unit: str = "points",
        memo: str | None = None,
    ) -> bool:
        """Moves a positive amount between two accounts. It ends as `post` does."""
        result = await db.write(
            "transfer",
            **_entry(type, event_id),
            from_account=values.account("account", from_account),
            to_account=values.account("account", to_account),
            amount=values.amount("amount", amount),
            unit=values.name("unit", unit),
            memo=_memo(memo),
        )
        return _is_posted(result, type, event_id, f"{amount} {unit} would overdraw {from_account}")

    @operation
    async def refund(
        self,
        db: Driver,
        type: str,
        event_id: Id,
        of_type: str,
        of_event_id: Id,
        amount: Amount,
        *,
        expires_at: datetime | None = None,
        memo: str | None = None,
    ) -> bool:
        """Undoes a positive amount of an earlier entry, in that entry's unit.

        It ends as `post` does, or raises `MissingEntryError` if the entry has not been posted.
        """
        result = await db.write(
            "refund",
            **_entry(type, event_id),
            of_type=values.name("entry type", of_type),
            of_event_id=values.event_id(of_event_id),
            amount=values.amount("amount", amount),
            expires_at=values.instant("expires_at", expires_at),
            memo=_memo(memo),
        )
        if result == "missing":
            raise MissingEntryError(f"{_named(of_type, of_event_id)} has not been posted.")
        return _is_posted(result, type, event_id, "it is for more than is left of its entry")

    @operation
    async def reverse(self, db: Driver, type: str, event_id: Id) -> Reversed:
        """Undoes what is left of a post or a transfer. A `missing` is remembered, so commit it."""
        result = await db.write("reverse", **_entry(type, event_id))
        if result not in get_args(Reversed):
            raise unexpected(result)
        return cast(Reversed, result)

    @operation
    async def recompute(
        self, db: Driver, account: Id, subject: Id, run: int, total: Amount, *, unit: str = "points"
    ) -> Recomputed:
        """States the total of a subject, which is a named part of a balance, as of a run.

        Raises `ConflictError` if the same run gave the subject another total.
        """
        result = await db.write(
            "recompute",
            account=values.account("account", account),
            subject=values.account("subject", subject),
            run=values.amount("run", run),
            total=values.amount("total", total),
            unit=values.name("unit", unit),
        )
        if result == "conflict":
            raise ConflictError(f"Run {run} gave the subject {subject} of {account} another total.")
        if result not in get_args(Recomputed):
            raise unexpected(result)
        return cast(Recomputed, result)

    @operation
    async def balance(self, db: Driver, account: Id, *, unit: str = "points") -> int:
        """The balance, which is 0 for an account with no entries. It needs no transaction."""
        return int(await db.read("balance", **_holding(account, unit)))

    @operation
    async def exact_balance(self, db: Driver, account: Id, *, unit: str = "points") -> Decimal:
        """The balance in a unit that has decimal places."""
        return Decimal(await db.read("exact_balance", **_holding(account, unit)))

    @operation
    async def declare_unit(self, db: Driver, unit: str, decimals: int) -> None:
        """Gives a unit from 1 to 9 decimal places, before it is used. It can be repeated."""
        await db.write("declare_unit", unit=values.name("unit", unit), decimals=decimals)


def _entry(type: str, event_id: Id) -> dict[str, str]:
    return {"type": values.name("entry type", type), "event_id": values.event_id(event_id)}


def _holding(account: Id, unit: str) -> dict[str, str]:
    return {"account": values.account("account", account), "unit": values.name("unit", unit)}


def _memo(memo: str | None) -> str | None:
    return values.identifier("memo", memo, _MEMO_BYTES) if memo and memo.strip() else None


def _named(type: str, event_id: Id) -> str:
    return f"The entry {type} of the event {event_id}"


def _is_posted(result: str, type: str, event_id: Id, why_refused: str) -> bool:
    if result == "refused":
        raise RefusedError(f"{_named(type, event_id)} was refused: {why_refused}.")
    if result == "conflict":
        raise ConflictError(
            f"{_named(type, event_id)} was posted with another account, unit or amount."
        )
    if result not in ("posted", "duplicate", "reversed"):
        raise unexpected(result)
    return result == "posted"

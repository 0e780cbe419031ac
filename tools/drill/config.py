"""Every node's config, and timings that keep the faults within Onceward's guarantees."""

import secrets
from dataclasses import dataclass

from . import broker
from .sandbox import MAIL_DOMAIN, Sandbox

TOKEN = secrets.token_hex(16)

LEASE_SECONDS = 1.0
TIMEOUT_SECONDS = 2.0
# Onceward trusts a lookup from TIMEOUT + LOOKUP_AFTER (7 s) after a call began. A receiver that
# acts later is outside its guarantees, so a freeze plus a late receiver (4.6 s) stays below that.
LOOKUP_AFTER_SECONDS = 5.0
FREEZE_SECONDS = (1.3, 2.3)
LATE_SECONDS = 2.3
LONGEST_SAFE_FREEZE_SECONDS = TIMEOUT_SECONDS + LOOKUP_AFTER_SECONDS - LATE_SECONDS

INTAKE = """
[intake]
listen = "127.0.0.1:0"

[consumers.drill]
verify = "none"
event_id = "{{ event.id }}"
"""


@dataclass(frozen=True)
class Settings:
    """The defaults are safe. The negative controls make them unsafe on purpose."""

    lease: float = LEASE_SECONDS
    timeout: float = TIMEOUT_SECONDS
    lookup_after: float = LOOKUP_AFTER_SECONDS
    ttl: float = 24 * 3600
    on_unknown: str = "hold"
    keyed_path: str = "/keyed"
    provider_memory: str = "24h"
    # No consumer, and no workers that poll.
    only_gateway: bool = False
    has_broker: bool = False


def duration(seconds: float) -> str:
    return f'"{round(seconds * 1000)}ms"'


def render(
    settings: Settings, database: str, redis: str | None, sandbox: Sandbox, nats: str | None
) -> str:
    return "\n".join(
        [
            f'database = "{database}"',
            f"lease = {duration(settings.lease)}",
            '[admin]\nlisten = "127.0.0.1:0"',
            f'tokens = [{{ name = "drill", role = "operator", secret = "{TOKEN}" }}]',
            _gateway(settings, redis, sandbox.shop.url),
            "" if settings.only_gateway else INTAKE + _rules("drill") + _effects(settings, sandbox),
            _queue(nats) + _rules("queue") if nats else "",
        ]
    )


def _lookup(settings: Settings) -> str:
    return f"""
path = "/lookup/{{{{ key }}}}"
after = {duration(settings.lookup_after)}
found = "{{{{ response.status == 200 }}}}"
absent = "{{{{ response.status == 404 }}}}"
"""


def _gateway(settings: Settings, redis: str | None, shop: str) -> str:
    store = f'store = "{redis}"' if redis else ""
    return f"""
[gateway]
listen = "127.0.0.1:0"
upstream = "{shop}"
{store}
required = true
timeout = {duration(settings.timeout)}
ttl = {duration(settings.ttl)}
on_unknown = "{settings.on_unknown}"

[[gateway.routes]]
path = "/orders/locked/{{name}}"
lock = "{{{{ name }}}}"
wait = "300ms"

[[gateway.routes]]
path = "/orders/lookup"

[gateway.routes.lookup]
{_lookup(settings)}
"""


def _queue(nats: str) -> str:
    return f"""
[consumers.queue]
source.nats = {{ url = "{nats}", stream = "{broker.NAME}", consumer = "{broker.NAME}" }}
event_id = "{{{{ event.id }}}}"
same_events_as = "drill"
"""


def _rules(consumer: str) -> str:
    rules = [
        f"""
[[consumers.{consumer}.effects]]
type = "{guard}"
payload = {{ id = "{{{{ event.id }}}}", note = "{{{{ event.note }}}}" }}
when = "{{{{ event.effect == '{guard}' and event.ordering_key {comparison} '' }}}}"
{ordering}
"""
        for guard in ("keyed", "lookup", "bare", "mail")
        for comparison, ordering in (
            ("==", ""),
            ("!=", 'ordering_key = "{{ event.ordering_key }}"'),
        )
    ]
    return f"""
[[consumers.{consumer}.ledger]]
type = "point"
account = "{{{{ event.account }}}}"
amount = "{{{{ event.amount }}}}"
""" + "".join(rules)


def _effects(settings: Settings, sandbox: Sandbox) -> str:
    shop, provider = sandbox.shop.url, sandbox.provider.url
    pacing = f'timeout = {duration(settings.timeout)}\ncircuit = {{ cooldown = "100ms" }}'
    retry = 'retry = { attempts = 1000, base = "50ms", cap = "500ms" }'
    return f"""
[providers.keyed]
url = "{provider}"
key = {{ header = "Idempotency-Key" }}
key_ttl = "24h"
{pacing}

[effects.keyed]
provider = "keyed"
path = "{settings.keyed_path}"
{retry}

# The shop acts on every call, and uses the header only to answer lookups.
[providers.lookup]
url = "{shop}"
headers = {{ Idempotency-Key = "{{{{ key }}}}" }}
{pacing}

[effects.lookup]
provider = "lookup"
path = "/coupons"
{retry}

[effects.lookup.lookup]
{_lookup(settings)}

[providers.bare]
url = "{provider}"
{pacing}

[effects.bare]
provider = "bare"
path = "/bare/mail"
on_unknown = "{settings.on_unknown}"
{retry}

[providers.mail]
url = "{sandbox.smtp_url}"
{pacing}

[effects.mail]
provider = "mail"
body = {{ from = "a@b.test", to = "{{{{ payload.id }}}}{MAIL_DOMAIN}", subject = "s", text = "t" }}
{retry}
"""

"""Request keys in Django and Django REST framework."""

import contextlib
import functools
import io
import types

import pytest
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, connections, transaction
from django.http import Http404, JsonResponse, StreamingHttpResponse
from django.template.backends.dummy import Template
from django.template.response import SimpleTemplateResponse
from django.test import Client, override_settings
from django.urls import path
from django.utils.decorators import method_decorator
from django.views import View
from onceward import Child, Onceward, TransactionError
from onceward.django import database_url, idempotent
from support import drivers
from support.servers import BINARY, eventually


class Site:
    """A project that has ATOMIC_REQUESTS."""

    def __init__(self, database, id):
        self.database, self.id, self.runs = database, id, 0
        self.alias = drivers.django_alias(database, "_site", ATOMIC_REQUESTS=True)
        self.ow = Onceward(functools.partial(database_url, self.alias))

    def guard(self, **settings):
        settings.setdefault("caller", lambda request: request.headers.get("X-User"))
        return idempotent(self.ow, using=self.alias, **settings)

    def write(self):
        self.runs += 1
        connections[self.alias].cursor().execute("INSERT INTO writes VALUES (%s)", [self.id])

    def post(self, view, data=None, *, middleware=(), raises=False, has_key=True, **content):
        urls = types.ModuleType("urls")
        urls.urlpatterns = [path("orders", view)]
        headers = {"X-User": "kim", **({"Idempotency-Key": self.id} if has_key else {})}
        with override_settings(ROOT_URLCONF=urls, MIDDLEWARE=middleware):
            client = Client(raise_request_exception=raises)
            return client.post("/orders", data, headers=headers, **content)

    def statuses(self, view, times):
        answers = [self.post(view) for _ in range(times)]
        return [(a.status_code, "idempotent-replayed" in a.headers) for a in answers]

    @property
    def writes(self):
        return self.database.writes(self.id)


@pytest.fixture
def site(database, id):
    site = Site(database, id)
    yield site
    connections[site.alias].close()
    del connections[site.alias], connections.settings[site.alias]


def test_a_view_runs_once_and_commits_before_it_answers(site):
    mail, committed = site.ow.effect_type("mail", dict), []

    @site.guard()
    def order(request):
        site.write()
        mail.enqueue(connections[site.alias], site.id, {})
        transaction.on_commit(lambda: committed.append(site.writes), site.alias)
        return SimpleTemplateResponse(Template("run $n"), {"n": site.runs})

    send = functools.partial(site.post, order, content_type="application/json")
    first, retry, changed = send('{"a":1,"b":2}'), send('{"b":2, "a":1}'), send("{}")
    assert (first.content, retry.content) == (b"run 1", b"run 1")
    assert retry.headers["content-type"] == first.headers["content-type"]
    assert retry.headers["idempotent-replayed"] == "true"
    assert changed.json()["code"] == "key_reused"
    assert (committed, site.writes, len(site.database.effects(site.id))) == ([1], 1, 1)


def test_what_each_exception_does_to_the_key(site):
    errors = [Http404(), PermissionDenied(), RuntimeError()]

    @site.guard()
    def order(request):
        site.write()
        raise errors.pop()

    assert site.statuses(order, 4) == [(500, False), (403, False), (404, False), (404, True)]
    assert site.writes == 0


@pytest.mark.parametrize("has_key", [True, False])
def test_success_after_a_swallowed_error_is_a_failure(site, has_key):
    @site.guard()
    def order(request):
        site.write()
        with (
            contextlib.suppress(IntegrityError),
            transaction.mark_for_rollback_on_error(site.alias),
        ):
            connections[site.alias].cursor().execute("INSERT INTO writes VALUES (NULL)")
        return JsonResponse({})

    for run in (1, 2):
        assert site.post(order, has_key=has_key).json()["code"] == "handler_failed"
        assert (site.runs, site.writes) == (run, 0)


def test_a_callback_that_fails_after_the_commit_causes_no_second_run(site):
    @site.guard()
    def order(request):
        site.write()
        transaction.on_commit(lambda: 1 / 0, site.alias)
        return JsonResponse({})

    assert (site.statuses(order, 2), site.writes) == ([(502, False), (200, True)], 1)


def test_a_view_that_calls_out_keeps_atomic_requests_and_is_not_run_again(site):
    @site.guard(transactional=False)
    def pay(request):
        site.write()
        raise TimeoutError

    assert [site.post(pay).json()["code"] for _ in range(2)] == ["outcome_unknown"] * 2
    assert (site.runs, site.writes) == (1, 0)


def test_a_method_inside_atomic_requests_is_refused(site):
    """There, the answer would be recorded before a commit that may fail."""

    class Orders(View):
        @method_decorator(site.guard())
        def post(self, request):
            site.write()
            return StreamingHttpResponse(iter("ok"))

    with pytest.raises(TransactionError, match="non_atomic_requests"):
        site.post(Orders.as_view(), raises=True)
    exempt = transaction.non_atomic_requests(site.alias)(Orders.as_view())
    assert [site.post(exempt).getvalue() for _ in range(2)] == [b"ok", b"ok"]
    assert site.writes == 1


def test_an_anonymous_user_has_no_keys(site):
    view = idempotent(site.ow, using=site.alias)(lambda request: site.write())
    assert (site.post(view).json()["code"], site.runs) == ("caller_missing", 0)


def reads_the_form(get_response):
    """As the CSRF check does."""
    return lambda request: (request.POST, get_response(request))[1]


def test_an_upload_that_django_has_already_split(site):
    view = site.guard()(lambda request: JsonResponse({"text": request.FILES["f"].read().decode()}))

    def upload(content):
        data = {"f": io.BytesIO(content)}
        return site.post(view, data, middleware=[f"{__name__}.reads_the_form"])

    assert upload(b"one").json() == {"text": "one"}
    assert upload(b"one").headers["idempotent-replayed"] == "true"
    assert upload(b"two").json()["code"] == "key_reused"


@pytest.mark.parametrize(("is_valid", "status"), [(True, 201), (False, 400)])
def test_rest_framework(site, is_valid, status):
    from rest_framework.decorators import api_view
    from rest_framework.exceptions import ValidationError
    from rest_framework.response import Response

    @transaction.non_atomic_requests(site.alias)
    @api_view(["POST"])
    @site.guard()
    def order(request):
        site.write()
        if not is_valid:
            raise ValidationError("no")
        return Response(request.data, 201)

    first, retry = (site.post(order, {"a": 1}, content_type="application/json") for _ in range(2))
    assert (first.status_code, retry.status_code, retry.json()) == (status, status, first.json())
    assert (site.runs, site.writes) == (1, int(is_valid))


def test_a_handler_gets_a_fresh_connection(remote, postgres, id):
    """Django keeps one for each thread, and the server may close it between two calls."""
    alias = drivers.django_alias(postgres, "_handlers", OPTIONS={"application_name": id})

    @remote.effect(id, concurrency=1)
    def give(point):
        connections[alias].cursor().execute("INSERT INTO writes VALUES (%s)", [id])

    with remote.worker():
        for count in (1, 2):
            postgres.enqueue(give, id, {}, recipient=count)
            eventually(lambda: postgres.effects(id), [("succeeded",)] * count, seconds=20)
            kill = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            postgres.query(f"{kill} WHERE application_name = %s", id)


def test_the_url_keeps_every_safeguard_or_is_refused(postgres):
    def url(suffix, **settings):
        return database_url(drivers.django_alias(postgres, suffix, **settings))

    given = {"USER": "kim", "PASSWORD": "p@ss/ word", "HOST": "::1", "PORT": "", "NAME": "shop"}
    assert url("_tls", **given, OPTIONS={"sslmode": "verify-full", "pool": True}) == (
        "postgresql://kim:p%40ss%2F%20word@[::1]/shop?sslmode=verify-full"
    )
    with pytest.raises(ValueError, match="channel_binding"):
        url("_bound", OPTIONS={"channel_binding": "require"})


def test_the_binary_and_the_library_follow_settings_that_have_no_host(postgres, monkeypatch):
    monkeypatch.setenv("PGHOST", "127.0.0.1")
    url = database_url(drivers.django_alias(postgres, "_hostless", HOST=""))
    with contextlib.closing(Onceward(url, child=Child(binary=BINARY))) as ow:
        ow.migrate()
        ow.check_schema()
    assert url.startswith(f"postgresql:///{postgres.name}?user=")

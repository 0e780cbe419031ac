"""Each server's settings for the tests, and the ONCEWARD_TEST_* variables that lead to it.

To add a server, describe its start-up in `rig/servers`, add a function here and list it in
`SERVERS`. Then install it in scripts/lib/servers.sh.
"""

import re
import secrets
import shutil
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import urlsplit

from rig import certificates, programs
from rig.ports import LOOPBACK, free_port
from rig.process import Process, launched
from rig.servers import kafka, mysql, nats, pgbouncer, postgres, rabbitmq, redis
from rig.spawn import ProcessSpec


class Environment:
    """The running servers, which `cleanup` stops, and the variables for the tests."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self.folder = folder
        self.variables: dict[str, str] = {}
        self.processes: list[Process] = []
        self._cleanup = cleanup
        self._starting: list[tuple[Process, ProcessSpec]] = []
        self._background = cleanup.enter_context(ThreadPoolExecutor())
        self.preparations: dict[str, Future[None]] = {}

    @cached_property
    def tls(self) -> certificates.Certificates:
        made = certificates.create(self.folder / "certificates")
        self.variables["ONCEWARD_TEST_CA"] = str(made.authority)
        self.variables["ONCEWARD_TEST_CLIENT_CERT"] = str(made.client)
        self.variables["ONCEWARD_TEST_CLIENT_KEY"] = str(made.client_key)
        return made

    def prepare(self, name: str) -> None:
        """Starts to make the server's data folder, while other servers start."""
        self.preparations[name] = self._background.submit(PREPARATIONS[name], self.folder / name)

    def launch(self, name: str, spec: ProcessSpec) -> Process:
        """Does not wait for the server. `wait_until_ready` does."""
        process = self._cleanup.enter_context(launched(spec, self.folder / f"{name}.log"))
        self.processes.append(process)
        self._starting.append((process, spec))
        return process

    def start(self, name: str, spec: ProcessSpec) -> Process:
        process = self.launch(name, spec)
        process.wait_until_ready(spec)
        return process

    def wait_until_ready(self) -> None:
        for process, spec in self._starting:
            process.wait_until_ready(spec)

    def start_redis(self, name: str, port: int, *config_lines: str) -> Process:
        return self.start(name, redis.spec(self.folder / name, port, *config_lines))


def start_postgres(env: Environment) -> None:
    data, port = env.folder / "postgres", free_port()
    postgres.initialise(data)
    # Each test makes a database. A checkpoint would sync all their files, and new connections
    # could wait seconds for it.
    spec = postgres.spec(
        data, port, max_connections=500, max_wal_size="32GB", checkpoint_timeout="1d"
    )
    env.start("postgres", spec)
    env.variables["ONCEWARD_TEST_POSTGRES"] = postgres.url(port)


def start_pgbouncer(env: Environment) -> None:
    postgres_port = urlsplit(env.variables["ONCEWARD_TEST_POSTGRES"]).port
    assert postgres_port
    for mode in ("session", "transaction"):
        name, port = f"pgbouncer-{mode}", free_port()
        env.start(name, pgbouncer.spec(env.folder / name, port, postgres_port, mode))
        env.variables[f"ONCEWARD_TEST_PGBOUNCER_{mode.upper()}"] = f"{LOOPBACK}:{port}"
    env.variables["ONCEWARD_TEST_PGBOUNCER_VERSION"] = programs.version(programs.find("pgbouncer"))


def start_mysql(env: Environment) -> None:
    """One for all tests, with TLS, and a spare one whose global settings a test may change."""
    env.preparations["mysql"].result()
    shutil.copytree(env.folder / "mysql", env.folder / "mysql-spare")
    # These halve the cost of installing the schema, as every test does. Commits are still synced.
    cheap = {"performance_schema": "OFF", "innodb_log_writer_threads": "OFF"}
    launch_mysql(env, "mysql", "mysql", max_connections=600, **cheap, **mysql.tls_settings(env.tls))
    launch_mysql(env, "mysql-spare", "mysql", **cheap)


def start_mariadb(env: Environment) -> None:
    env.preparations["mariadb"].result()
    launch_mysql(env, "mariadb", "mariadb", max_connections=600)


def launch_mysql(
    env: Environment, name: str, flavour: mysql.Flavour, **settings: str | int
) -> None:
    port = free_port()
    spec = mysql.spec(env.folder / name, port, flavour, innodb_file_per_table="OFF", **settings)
    # The data is deleted next, and a clean shutdown takes seconds.
    env.launch(name, replace(spec, stop_signal=signal.SIGKILL))
    variable = f"ONCEWARD_TEST_{name.upper().replace('-', '_')}"
    env.variables[variable] = mysql.url(port)
    env.variables[f"{variable}_ROOT"] = mysql.url(port, user="root")


def start_redis(env: Environment) -> None:
    """One with a password, and one with TLS too."""
    password, port, tls_port = secrets.token_hex(16), free_port(), free_port()
    login = f"requirepass {password}"
    env.start_redis("redis", port, login)
    env.start("redis-tls", redis.tls_spec(env.folder / "redis-tls", tls_port, env.tls, login))
    env.variables["ONCEWARD_TEST_REDIS"] = f"redis://:{password}@{LOOPBACK}:{port}"
    env.variables["ONCEWARD_TEST_REDIS_TLS"] = f"rediss://:{password}@localhost:{tls_port}"


def start_redis_cluster(env: Environment) -> None:
    """Three masters."""
    ports = [free_port() for _ in range(3)]
    nodes = [
        env.start_redis(f"redis-cluster-{port}", port, "cluster-enabled yes") for port in ports
    ]
    addresses = [f"{LOOPBACK}:{port}" for port in ports]
    redis.cli(ports[0], "--cluster", "create", *addresses, "--cluster-yes")
    for node, port in zip(nodes, ports, strict=True):
        node.wait_until("joined the cluster", partial(redis.is_cluster_up, port))
    env.variables["ONCEWARD_TEST_REDIS_CLUSTER"] = f"redis+cluster://{','.join(addresses)}"


def start_redis_sentinel(env: Environment) -> None:
    """One sentinel, which watches a master and its replica."""
    master_port, replica_port, port = free_port(), free_port(), free_port()
    sync_at_once = "repl-diskless-sync-delay 0"
    env.start_redis("redis-master", master_port, sync_at_once)
    replica = env.start_redis(
        "redis-replica", replica_port, sync_at_once, f"replicaof {LOOPBACK} {master_port}"
    )
    # A sentinel that starts before the replica is attached takes ten seconds to look again.
    replica.wait_until(
        "reached its master",
        lambda: "master_link_status:up" in redis.cli(replica_port, "INFO", "replication"),
    )

    spec = redis.sentinel_spec(
        env.folder / "redis-sentinel",
        port,
        f"sentinel monitor onceward {LOOPBACK} {master_port} 1",
        "sentinel down-after-milliseconds onceward 5000",
        "sentinel failover-timeout onceward 10000",
    )
    # SENTINEL FAILOVER fails until the sentinel has itself heard from a healthy replica.
    healthy = re.compile(r"flags\nslave\n.*master-link-status\nok", re.DOTALL)
    env.start("redis-sentinel", spec).wait_until(
        "saw a healthy replica",
        lambda: bool(healthy.search(redis.cli(port, "SENTINEL", "REPLICAS", "onceward"))),
    )
    env.variables["ONCEWARD_TEST_REDIS_SENTINEL"] = f"redis+sentinel://{LOOPBACK}:{port}/onceward"


def start_valkey(env: Environment) -> None:
    port = free_port()
    env.start("valkey", redis.spec(env.folder / "valkey", port, program="valkey-server"))
    env.variables["ONCEWARD_TEST_VALKEY"] = f"redis://{LOOPBACK}:{port}"


def start_nats(env: Environment) -> None:
    """One with a user and password, and one with TLS and a token."""
    password, port = secrets.token_hex(16), free_port()
    env.start("nats", nats.spec(env.folder / "nats", port, "--user=onceward", f"--pass={password}"))
    env.variables["ONCEWARD_TEST_NATS"] = f"nats://onceward:{password}@{LOOPBACK}:{port}"

    token, port = secrets.token_hex(16), free_port()
    tls = ("--tls", f"--tlscert={env.tls.server}", f"--tlskey={env.tls.server_key}")
    env.start("nats-tls", nats.spec(env.folder / "nats-tls", port, f"--auth={token}", *tls))
    env.variables["ONCEWARD_TEST_NATS_TLS"] = f"tls://{LOOPBACK}:{port}"
    env.variables["ONCEWARD_TEST_NATS_TOKEN"] = token


def start_rabbitmq(env: Environment) -> None:
    port, tls_port, epmd_port = free_port(), free_port(), free_port()
    env.start("epmd", rabbitmq.epmd_spec(epmd_port))
    # The tests send a larger message. The default is 16 MiB, or 128 before RabbitMQ 4.
    config = ["max_message_size = 1048576", *rabbitmq.tls_config(tls_port, env.tls)]
    env.start("rabbitmq", rabbitmq.spec(env.folder / "rabbitmq", port, epmd_port, *config))
    env.variables["ONCEWARD_TEST_RABBITMQ"] = f"amqp://guest:guest@{LOOPBACK}:{port}/%2f"
    env.variables["ONCEWARD_TEST_RABBITMQ_TLS"] = f"amqps://guest:guest@localhost:{tls_port}/%2f"


def start_kafka(env: Environment) -> None:
    folder, port = env.folder / "kafka", free_port()
    ports = {protocol: free_port() for protocol in ("SASL_PLAINTEXT", "SASL_SSL", "SSL")}
    logins = kafka.Logins(ports, secrets.token_hex(16), env.tls)
    kafka.initialise(folder, port, logins)
    env.start("kafka", kafka.spec(folder))
    env.variables["ONCEWARD_TEST_KAFKA"] = f"{LOOPBACK}:{port}"
    env.variables["ONCEWARD_TEST_KAFKA_JARS"] = str(kafka.JARS)
    env.variables["ONCEWARD_TEST_KAFKA_PASSWORD"] = logins.password
    for protocol, port in ports.items():
        env.variables[f"ONCEWARD_TEST_KAFKA_{protocol}"] = f"{LOOPBACK}:{port}"


# Slow steps that come before a server's start. Each is given the folder to create.
PREPARATIONS: dict[str, Callable[[Path], None]] = {
    "mysql": mysql.initialise,
    "mariadb": partial(mysql.initialise, flavour="mariadb"),
}

# In the order of starting.
SERVERS: dict[str, Callable[[Environment], None]] = {
    "postgres": start_postgres,
    "pgbouncer": start_pgbouncer,
    "redis": start_redis,
    "redis_cluster": start_redis_cluster,
    "redis_sentinel": start_redis_sentinel,
    "valkey": start_valkey,
    "nats": start_nats,
    "rabbitmq": start_rabbitmq,
    "mysql": start_mysql,
    "mariadb": start_mariadb,
    "kafka": start_kafka,
}

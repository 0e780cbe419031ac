"""RabbitMQ with no plugins, and the Erlang port mapper (epmd) that it needs."""

from pathlib import Path

from .. import programs
from ..ports import LOOPBACK, free_port
from ..spawn import ProcessSpec


def epmd_spec(port: int) -> ProcessSpec:
    """Start this first. Left to itself, Erlang would start an epmd that outlives the run."""
    return ProcessSpec(
        [programs.find("epmd"), "-address", LOOPBACK, "-port", port],
        ready_port=port,
        variables={"PATH": programs.search_path("epmd")},
    )


def spec(folder: Path, port: int, epmd_port: int) -> ProcessSpec:
    """Creates `folder`, which holds the config and the data."""
    folder.mkdir(mode=0o700)
    config, plugins = folder / "rabbitmq.conf", folder / "plugins"
    config.write_text(
        f"listeners.tcp.1 = {LOOPBACK}:{port}\ndistribution.listener.interface = {LOOPBACK}\n"
    )
    plugins.write_text("[].\n")
    variables = {
        # rabbitmq-server is a script, which must find the Erlang that was installed with it.
        "PATH": programs.search_path("rabbitmq-server"),
        "HOME": str(folder),
        "ERL_EPMD_PORT": str(epmd_port),
        "RABBITMQ_NODENAME": "onceward@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_CONF_ENV_FILE": str(folder / "none"),
        "RABBITMQ_CONFIG_FILE": str(config),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(plugins),
        "RABBITMQ_MNESIA_BASE": str(folder / "data"),
        "RABBITMQ_LOG_BASE": str(folder / "log"),
        "RABBITMQ_LOGS": "-",
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-start_epmd false",
    }
    return ProcessSpec(
        [programs.find("rabbitmq-server")],
        ready_text=b"Server startup complete",
        variables=variables,
    )

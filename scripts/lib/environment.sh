# shellcheck shell=bash
# Everything that the tests need beyond Rust, announced in ONCEWARD_TEST_* variables.
#
# To add a server, write servers/NAME.sh with install_NAME and start_NAME, source it below and add
# NAME to SERVERS. start_NAME uses free_port, start_server, wait_for_server and publish.

source scripts/lib/messages.sh
source scripts/lib/packages.sh
source scripts/lib/toolchains.sh
source scripts/lib/processes.sh
source scripts/lib/certificates.sh

source scripts/lib/servers/nats.sh
source scripts/lib/servers/pgbouncer.sh
source scripts/lib/servers/postgres.sh
source scripts/lib/servers/rabbitmq.sh
source scripts/lib/servers/redis.sh
source scripts/lib/servers/redis_cluster.sh
source scripts/lib/servers/redis_sentinel.sh
source scripts/lib/servers/released.sh
source scripts/lib/servers/valkey.sh

readonly SERVERS=(postgres pgbouncer redis redis_cluster redis_sentinel valkey nats rabbitmq released)

# Space-separated. Tests with one of these in their name are skipped.
unavailable_servers=

# mark_unavailable SERVER REASON
mark_unavailable() {
  say "The $1 tests will be skipped: $2"
  unavailable_servers+=" $1"
}

free_port() {
  "$SDK_VENV/bin/python" scripts/lib/free_port.py "$run_dir/ports"
}

# publish VARIABLE VALUE
publish() {
  export "$1=$2"
  local escaped_quote="'\\''"
  printf "export %s='%s'\n" "$1" "${2//\'/$escaped_quote}" >>"$run_dir/exports"
}

install_environment() {
  local server
  install_venv "$SDK_VENV" "$SDK_DIR/requirements.txt"
  install_node_modules "$SDK_DIR"
  install_example_tools
  install_node_modules "$CONSOLE_TESTS"
  require_command chromium chromium chromium
  require_command promtool prometheus prometheus
  for server in "${SERVERS[@]}"; do
    "install_$server"
  done
}

start_environment() {
  local server
  install_environment
  open_run_dir
  for server in "${SERVERS[@]}"; do
    if [[ "$unavailable_servers " == *" $server "* ]]; then continue; fi
    say "Starting $server"
    "start_$server"
  done
  publish ONCEWARD_TEST_PYTHON "$SDK_VENV/bin/python"
  publish ONCEWARD_TEST_NODE "$(command -v node)"
  publish ONCEWARD_TEST_EXAMPLES_PYTHON "$EXAMPLES_VENV/bin/python"
  publish ONCEWARD_TEST_JDBC "$JDBC_JAR"
}

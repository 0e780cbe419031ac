# shellcheck shell=bash
# Installs everything that the tests need beyond Rust, and hands over to tools/testenv, which starts
# the servers. The top of tools/testenv/servers.py says how to add one.

source scripts/lib/messages.sh
source scripts/lib/packages.sh
source scripts/lib/toolchains.sh
source scripts/lib/tools.sh
source scripts/lib/servers.sh
source scripts/lib/released.sh
source scripts/lib/sdk-python.sh
source scripts/lib/sdk-typescript.sh

# `--skip NAME` for each thing that could not be installed. tools/testenv starts no such server, and
# a test binary skips the tests that have NAME in their name.
skip_options=()

# mark_unavailable NAME REASON
mark_unavailable() {
  say "The $1 tests will be skipped: $2"
  skip_options+=(--skip "$1")
  # For the tests of the other languages.
  export ONCEWARD_TEST_UNAVAILABLE="${ONCEWARD_TEST_UNAVAILABLE:-} $1"
  unset "ONCEWARD_TEST_$(tr '[:lower:]' '[:upper:]' <<<"$1")"
}

install_environment() {
  require_python
  install_venv "$SDK_VENV" "$SDK_DIR/requirements.txt"
  install_node_modules "$SDK_DIR"
  install_example_tools
  install_python_sdk
  install_typescript_sdk
  install_node_modules "$CONSOLE_TESTS"
  require_command chromium chromium chromium
  require_command promtool prometheus prometheus
  require_command openssl openssl openssl
  install_postgres
  install_pgbouncer
  try_to_install_mysql ||
    mark_unavailable mysql "neither micromamba nor Homebrew could install MySQL 8.4"
  install_mariadb
  install_redis
  try_to_install_valkey ||
    mark_unavailable valkey "neither apt, Homebrew nor micromamba could install valkey-server"
  install_nats
  install_rabbitmq
  install_kafka
  install_released
}

# exec_in_environment TESTENV_ARGUMENTS...
exec_in_environment() {
  local target=${CARGO_TARGET_DIR:-target}
  local variables=(
    --set "ONCEWARD_TEST_PYTHON=$SDK_VENV/bin/python"
    --set "ONCEWARD_TEST_NODE=$(command -v node)"
    --set "ONCEWARD_TEST_EXAMPLES_PYTHON=$EXAMPLES_VENV/bin/python"
    --set "ONCEWARD_TEST_LIBRARY_PYTHON=$PYTHON_SDK_VENV/bin/python"
    --set "ONCEWARD_TEST_JDBC=$JDBC_JAR"
    --set "ONCEWARD_TEST_BINARY=$(mkdir -p "$target" && realpath "$target")/debug/onceward"
  )
  if [[ -x $RELEASED_BINARY ]]; then variables+=(--set "ONCEWARD_TEST_RELEASED=$RELEASED_BINARY"); fi
  exec_tool testenv "${variables[@]}" ${skip_options[@]+"${skip_options[@]}"} "$@"
}

# shellcheck shell=bash disable=SC2154 # run_dir comes from processes.sh.

readonly RABBITMQ_PREFIX=$TOOLS_DIR/rabbitmq

# Sets rabbitmq_path. Debian 12 has version 3, whose quorum queues have no delivery limit by default.
install_rabbitmq() {
  if [[ ! -x $RABBITMQ_PREFIX/bin/rabbitmq-server ]] && has_command micromamba; then
    say "Installing RabbitMQ 4 into ${RABBITMQ_PREFIX#"$PWD/"} with micromamba"
    micromamba create --quiet -y -p "$RABBITMQ_PREFIX" -c conda-forge 'rabbitmq-server>=4,<5' >&2 ||
      say "That failed, so the system's RabbitMQ is used"
  fi
  # The rabbitmq-server that Debian puts on PATH switches user and ignores our folders.
  rabbitmq_path=$RABBITMQ_PREFIX/bin:/usr/lib/rabbitmq/bin:$PATH
  if has_command brew; then rabbitmq_path+=:$(brew --prefix)/sbin; fi
  PATH=$rabbitmq_path require_command rabbitmq-server rabbitmq-server rabbitmq
}

start_rabbitmq() {
  local port epmd_port folder=$run_dir/rabbitmq PATH=$rabbitmq_path
  port=$(free_port)
  epmd_port=$(free_port)
  mkdir -m 700 "$folder"
  printf '%s\n' "listeners.tcp.1 = 127.0.0.1:$port" \
    'distribution.listener.interface = 127.0.0.1' >"$folder/rabbitmq.conf"
  echo '[].' >"$folder/plugins"

  # Erlang would otherwise start a port mapper that outlives us.
  start_server epmd TERM epmd -address 127.0.0.1 -port "$epmd_port"
  wait_for_server epmd epmd -port "$epmd_port" -names
  start_server rabbitmq TERM env HOME="$folder" ERL_EPMD_PORT="$epmd_port" \
    RABBITMQ_NODENAME=onceward@localhost RABBITMQ_DIST_PORT="$(free_port)" \
    RABBITMQ_CONF_ENV_FILE="$folder/none" RABBITMQ_CONFIG_FILE="$folder/rabbitmq.conf" \
    RABBITMQ_ENABLED_PLUGINS_FILE="$folder/plugins" RABBITMQ_MNESIA_BASE="$folder/data" \
    RABBITMQ_LOG_BASE="$folder/log" RABBITMQ_LOGS=- \
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='-start_epmd false' rabbitmq-server
  wait_for_server rabbitmq grep -q 'Server startup complete' "$run_dir/rabbitmq.log"
  publish ONCEWARD_TEST_RABBITMQ "amqp://guest:guest@127.0.0.1:$port/%2f"
}

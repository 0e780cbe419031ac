# shellcheck shell=bash disable=SC2154 # run_dir comes from processes.sh.

install_nats() {
  # Debian puts its servers here, which is not on every user's PATH.
  PATH=$PATH:/usr/sbin
  require_command nats-server nats-server nats-server
  require_command openssl openssl openssl
}

start_nats() {
  local port password
  port=$(free_port)
  password=$(openssl rand -hex 16)
  start_server nats TERM nats-server --addr 127.0.0.1 --port "$port" \
    --user onceward --pass "$password" --jetstream --store_dir "$run_dir/nats"
  wait_for_server nats grep -q 'Server is ready' "$run_dir/nats.log"
  publish ONCEWARD_TEST_NATS "nats://onceward:$password@127.0.0.1:$port"
}

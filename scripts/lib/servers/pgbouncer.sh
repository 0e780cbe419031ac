# shellcheck shell=bash disable=SC2154 # run_dir comes from processes.sh.

# Sets pgbouncer. Debian keeps it in /usr/sbin.
install_pgbouncer() {
  local PATH=$PATH:/usr/sbin
  require_command pgbouncer pgbouncer pgbouncer
  pgbouncer=$(command -v pgbouncer)
}

# One in each mode, in front of the tests' PostgreSQL. Every other setting is PgBouncer's default.
start_pgbouncer() {
  local mode port folder=$run_dir/pgbouncer postgres_port=${ONCEWARD_TEST_POSTGRES##*:} as_user=()
  mkdir -m 755 "$folder"
  echo '"postgres" ""' >"$folder/users"
  if ((EUID == 0)); then as_user=(--user nobody); fi
  for mode in session transaction; do
    port=$(free_port)
    printf '%s\n' '[databases]' "* = host=127.0.0.1 port=${postgres_port%/*}" '[pgbouncer]' \
      'listen_addr = 127.0.0.1' "listen_port = $port" 'unix_socket_dir =' \
      'auth_type = trust' "auth_file = $folder/users" "pool_mode = $mode" >"$folder/$mode.ini"
    chmod 644 "$folder"/*
    start_server "pgbouncer-$mode" TERM "$pgbouncer" ${as_user[@]+"${as_user[@]}"} "$folder/$mode.ini"
    wait_for_server "pgbouncer-$mode" grep -q 'process up' "$run_dir/pgbouncer-$mode.log"
    publish "ONCEWARD_TEST_PGBOUNCER_$(tr '[:lower:]' '[:upper:]' <<<"$mode")" "127.0.0.1:$port"
  done
  publish ONCEWARD_TEST_PGBOUNCER_VERSION "$("$pgbouncer" --version | sed -n '1s/.* //p')"
}

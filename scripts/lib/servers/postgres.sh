# shellcheck shell=bash disable=SC2154 # run_dir comes from processes.sh.

readonly POSTGRES_FORMULA=postgresql@17

# Sets postgres_bin. Debian and Homebrew keep the server's programs off PATH.
find_postgres() {
  local candidates=("$(command -v initdb || true)") initdb
  if has_command brew; then candidates+=("$(brew --prefix)/opt/$POSTGRES_FORMULA/bin/initdb"); fi
  candidates+=("$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)")
  for initdb in "${candidates[@]}"; do
    [[ -x $initdb ]] || continue
    # A link on PATH may lack the programs that sit beside its target.
    postgres_bin=$(dirname "$(readlink -f "$initdb")")
    if [[ -x $postgres_bin/postgres && -x $postgres_bin/pg_isready ]]; then return; fi
  done
  return 1
}

install_postgres() {
  find_postgres || install_package postgresql "$POSTGRES_FORMULA"
  find_postgres || fail "PostgreSQL was installed, but its initdb was not found. Put it on PATH."
  if ((EUID == 0)) && ! has_command setpriv; then
    fail "PostgreSQL refuses to run as root, and setpriv is missing. Run this as another user."
  fi
}

# Replaces its shell, so that the pid is PostgreSQL's own. su and runuser would stay in between.
exec_postgres_program() {
  local program=$postgres_bin/$1
  shift
  cd "$run_dir/postgres" || exit
  export LC_ALL=C
  if ((EUID == 0)); then
    exec setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$program" "$@"
  fi
  exec "$program" "$@"
}

start_postgres() {
  local port
  port=$(free_port)
  mkdir -m 700 "$run_dir/postgres"
  if ((EUID == 0)); then chown nobody "$run_dir/postgres"; fi

  # --no-sync covers only initdb's own writes. The server keeps fsync on.
  (exec_postgres_program initdb --pgdata data --username postgres --auth trust \
    --encoding UTF8 --no-locale --no-sync) &>"$run_dir/initdb.log" ||
    fail_with_log initdb "failed"

  # On TERM, PostgreSQL would wait for its clients to leave.
  start_server postgres INT exec_postgres_program postgres -D data -p "$port" \
    -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=500
  wait_for_server postgres "$postgres_bin/pg_isready" \
    --host 127.0.0.1 --port "$port" --username postgres --timeout 2
  publish ONCEWARD_TEST_POSTGRES "postgres://postgres@127.0.0.1:$port/postgres"
}

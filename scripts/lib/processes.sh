# shellcheck shell=bash
# Starts processes in a temporary folder, and stops those same ones however the script ends.

readonly START_LIMIT_SECONDS=60 STOP_LIMIT_SECONDS=15

server_pids=()
server_names=()
server_stop_signals=()
supervised_group=
temporary_paths=()

# Sets run_dir, which holds the servers' data and logs.
open_run_dir() {
  run_dir=$(mktemp -d "${TMPDIR:-/tmp}/onceward-test.XXXXXX")
  remove_on_exit "$run_dir"
  trap clean_up EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
  # A server that runs as another user must reach its own folder.
  chmod 711 "$run_dir"
}

remove_on_exit() {
  temporary_paths+=("$1")
}

# start_server NAME STOP_SIGNAL COMMAND...
# COMMAND must stay in the foreground, so that its pid is the server's.
start_server() {
  local name=$1 stop_signal=$2
  shift 2
  "$@" </dev/null &>"$run_dir/$name.log" &
  server_pids+=("$!")
  server_names+=("$name")
  server_stop_signals+=("$stop_signal")
}

# Asks the job table, because the pid of a server that has exited may be a stranger's by now.
is_running() {
  grep -qx "$1" <<<"$(jobs -pr)"
}

# fail_with_log NAME MESSAGE
fail_with_log() {
  tail -n 30 "$run_dir/$1.log" >&2
  fail "$1 $2; the end of its log is above"
}

# wait_for_server NAME READINESS_COMMAND...
wait_for_server() {
  local name=$1 deadline=$((SECONDS + START_LIMIT_SECONDS)) index
  shift
  until "$@" &>"$run_dir/readiness.log"; do
    for index in "${!server_pids[@]}"; do
      is_running "${server_pids[index]}" || fail_with_log "${server_names[index]}" "exited"
    done
    if ((SECONDS >= deadline)); then
      cat "$run_dir/readiness.log" >&2
      fail_with_log "$name" "was not ready in $START_LIMIT_SECONDS seconds"
    fi
    sleep 0.1
  done
}

# Runs a command in a process group of its own, so that its descendants can be stopped with it.
# It is waited for in the background, because bash holds traps back during a foreground command.
run_supervised() {
  set -m
  "$@" </dev/null &
  supervised_group=$!
  set +m
  wait "$supervised_group"
}

stop_supervised() {
  [[ -n $supervised_group ]] || return 0
  local deadline=$((SECONDS + STOP_LIMIT_SECONDS))
  kill -s TERM -- "-$supervised_group" || return 0
  while kill -0 -- "-$supervised_group"; do
    if ((SECONDS >= deadline)); then
      kill -s KILL -- "-$supervised_group"
      return
    fi
    sleep 0.1
  done
}

stop_servers() {
  local deadline=$((SECONDS + STOP_LIMIT_SECONDS)) index pid
  for index in "${!server_pids[@]}"; do
    pid=${server_pids[index]}
    if is_running "$pid"; then kill -s "${server_stop_signals[index]}" "$pid"; fi
  done
  for index in "${!server_pids[@]}"; do
    pid=${server_pids[index]}
    while is_running "$pid" && ((SECONDS < deadline)); do sleep 0.1; done
    if is_running "$pid"; then kill -s KILL "$pid"; fi
  done
}

clean_up() {
  # Neither a failed step nor a second Ctrl-C may leave a server behind.
  set +e
  trap '' HUP INT TERM
  stop_supervised 2>/dev/null
  stop_servers 2>/dev/null
  rm -rf "${temporary_paths[@]}"
}

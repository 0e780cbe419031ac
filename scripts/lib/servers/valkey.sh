# shellcheck shell=bash
# Valkey is optional, because some systems have no package of it.

readonly VALKEY_PREFIX=$TOOLS_DIR/valkey

# Sets valkey_server.
find_valkey() {
  local candidates=("$(command -v valkey-server || true)" "$VALKEY_PREFIX/bin/valkey-server")
  if has_command brew; then candidates+=("$(brew --prefix)/opt/valkey/bin/valkey-server"); fi
  for valkey_server in "${candidates[@]}"; do
    if [[ -x $valkey_server ]]; then return; fi
  done
  return 1
}

install_valkey_with_apt() {
  can_use_apt && apt-cache show valkey-server &>/dev/null && apt_install valkey-server
}

install_valkey_with_brew() {
  has_command brew || return
  say "Installing valkey with Homebrew"
  # Its links would clash with those of Redis.
  brew install --skip-link valkey >&2
}

install_valkey_with_micromamba() {
  has_command micromamba || return
  say "Installing valkey-server into ${VALKEY_PREFIX#"$PWD/"} with micromamba"
  micromamba create --quiet -y -p "$VALKEY_PREFIX" -c conda-forge valkey-server >&2
}

install_valkey() {
  if find_valkey; then return; fi
  if { install_valkey_with_apt || install_valkey_with_brew || install_valkey_with_micromamba; } &&
    find_valkey; then
    return
  fi
  unset ONCEWARD_TEST_VALKEY
  mark_unavailable valkey "neither apt, Homebrew nor micromamba could install valkey-server"
}

start_valkey() {
  local port
  port=$(free_port)
  start_redis_node "$valkey_server" valkey "port $port"
  wait_for_server valkey redis_answers PONG "$port" ping
  publish ONCEWARD_TEST_VALKEY "redis://127.0.0.1:$port"
}

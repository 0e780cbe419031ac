# shellcheck shell=bash
# Installs the servers that are missing. tools/rig finds and starts them.

install_postgres() {
  require_program postgres postgresql postgresql@17
}

install_pgbouncer() {
  require_program pgbouncer pgbouncer pgbouncer
}

# Returns false if it cannot: Debian has no MySQL package, and Ubuntu 24.04's is older than 8.4.
try_to_install_mysql() {
  if has_program mysqld; then return; fi
  if has_command micromamba; then
    install_with_micromamba "$TOOLS_DIR/mysql" 'mysql-server=8.4' 'mysql-client=8.4'
  elif has_command brew; then
    say "Installing mysql@8.4 with Homebrew"
    brew install mysql@8.4 >&2
  fi
  has_program mysqld
}

install_mysql() {
  try_to_install_mysql ||
    fail "installing MySQL takes micromamba or Homebrew." \
      "Install one of them, or unpack MySQL 8.4 or later into ${TOOLS_DIR#"$PWD/"}/mysql."
}

# Debian's -core packages have no system service.
install_mariadb() {
  require_program mariadbd mariadb-server-core mariadb@10.11
  # mariadb-install-db needs this program.
  if can_use_apt; then require_program my_print_defaults mariadb-client-core mariadb@10.11; fi
}

install_redis() {
  require_program redis-server redis-server redis
  require_program redis-cli redis-tools redis
}

install_nats() {
  require_program nats-server nats-server nats-server
}

# Prefers version 4. Debian 12 has version 3, whose quorum queues have no delivery limit by default.
install_rabbitmq() {
  local prefix=$TOOLS_DIR/rabbitmq
  if [[ ! -x $prefix/bin/rabbitmq-server ]] && has_command micromamba; then
    install_with_micromamba "$prefix" 'rabbitmq-server>=4,<5' ||
      say "micromamba failed, so the system's RabbitMQ is used"
  fi
  require_program rabbitmq-server rabbitmq-server rabbitmq
}

install_kafka() {
  local pins=tools/rig/servers/kafka.pom.xml jars=$TOOLS_DIR/kafka
  require_maven
  if cmp -s "$pins" "$jars/installed-pins"; then return; fi
  say "Installing Apache Kafka into ${jars#"$PWD/"}"
  rm -rf "$jars"
  maven --quiet --file "$pins" dependency:copy-dependencies "-DoutputDirectory=$jars" >&2
  cp "$pins" "$jars/installed-pins"
}

# Returns false if it cannot, because some systems have no Valkey package.
try_to_install_valkey() {
  if has_program valkey-server; then return; fi
  install_valkey_with_apt || install_valkey_with_brew ||
    { has_command micromamba && install_with_micromamba "$TOOLS_DIR/valkey" valkey-server; } ||
    return
  has_program valkey-server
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

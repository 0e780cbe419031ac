# shellcheck shell=bash disable=SC2154 # run_dir comes from processes.sh.
# A Redis with a password, another with TLS too, and what the other Redis-like servers share.

# start_redis_node PROGRAM NAME [CONFIG_LINE...]
# The settings go in a file, because a failover rewrites it.
start_redis_node() {
  local program=$1 name=$2 folder=$run_dir/$2
  shift 2
  mkdir -m 700 "$folder"
  printf '%s\n' 'bind 127.0.0.1' "dir \"$folder\"" 'save ""' "$@" >"$folder/node.conf"
  start_server "$name" TERM "$program" "$folder/node.conf"
}

# redis-cli has no timeout for an answer. perl comes with git; macOS has no timeout(1).
redis_cli() {
  perl -e 'alarm shift; exec @ARGV' "$START_LIMIT_SECONDS" redis-cli "$@"
}

# redis_answers PATTERN PORT REDIS_CLI_ARGUMENTS...
redis_answers() {
  local pattern=$1 port=$2
  shift 2
  [[ $(redis_cli -h 127.0.0.1 -p "$port" "$@") =~ $pattern ]]
}

install_redis() {
  require_command redis-server redis-server redis
  require_command redis-cli redis-tools redis
  require_command openssl openssl openssl
  require_command perl perl perl
}

start_redis() {
  local password port tls_port tls=$run_dir/certificates
  password=$(openssl rand -hex 16)
  port=$(free_port)
  tls_port=$(free_port)
  make_certificates "$tls" &>"$run_dir/openssl.log" || fail_with_log openssl "failed"

  start_redis_node redis-server redis "port $port" "requirepass $password"
  start_redis_node redis-server redis-tls 'port 0' "tls-port $tls_port" "requirepass $password" \
    "tls-cert-file \"$tls/server.pem\"" "tls-key-file \"$tls/server.key\"" \
    "tls-ca-cert-file \"$tls/ca.pem\"" 'tls-auth-clients no'
  REDISCLI_AUTH=$password wait_for_server redis redis_answers PONG "$port" ping
  REDISCLI_AUTH=$password wait_for_server redis-tls \
    redis_answers PONG "$tls_port" --tls --cacert "$tls/ca.pem" ping

  publish ONCEWARD_TEST_REDIS "redis://:$password@127.0.0.1:$port"
  publish ONCEWARD_TEST_REDIS_TLS "rediss://:$password@localhost:$tls_port"
  publish ONCEWARD_TEST_CA "$tls/ca.pem"
}

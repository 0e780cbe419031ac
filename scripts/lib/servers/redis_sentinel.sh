# shellcheck shell=bash
# A sentinel that watches a master and its replica.

install_redis_sentinel() {
  install_redis
}

exec_redis_sentinel() {
  exec redis-server "$1" --sentinel
}

start_redis_sentinel() {
  local master replica sentinel
  master=$(free_port)
  replica=$(free_port)
  sentinel=$(free_port)

  start_redis_node redis-server redis-master "port $master" 'repl-diskless-sync-delay 0'
  wait_for_server redis-master redis_answers PONG "$master" ping
  start_redis_node redis-server redis-replica "port $replica" 'repl-diskless-sync-delay 0' \
    "replicaof 127.0.0.1 $master"
  # A sentinel that starts before the replica is attached takes ten seconds to look again.
  wait_for_server redis-replica redis_answers master_link_status:up "$replica" info replication

  start_redis_node exec_redis_sentinel redis-sentinel "port $sentinel" \
    "sentinel monitor onceward 127.0.0.1 $master 1" \
    'sentinel down-after-milliseconds onceward 5000' \
    'sentinel failover-timeout onceward 10000'
  # SENTINEL FAILOVER is refused until the sentinel has itself heard from a healthy replica.
  wait_for_server redis-sentinel redis_answers \
    'flags.slave[[:space:]].*master-link-status.ok' "$sentinel" sentinel replicas onceward
  publish ONCEWARD_TEST_REDIS_SENTINEL "redis+sentinel://127.0.0.1:$sentinel/onceward"
}

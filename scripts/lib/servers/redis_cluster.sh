# shellcheck shell=bash disable=SC2154 # run_dir comes from processes.sh.
# A Redis Cluster of three masters.

install_redis_cluster() {
  install_redis
}

start_redis_cluster() {
  local addresses=() address port
  for _ in 1 2 3; do
    port=$(free_port)
    addresses+=("127.0.0.1:$port")
    start_redis_node redis-server "redis-cluster-$port" "port $port" 'cluster-enabled yes'
    wait_for_server "redis-cluster-$port" redis_answers PONG "$port" ping
  done

  redis_cli --cluster create "${addresses[@]}" --cluster-yes &>"$run_dir/redis-cli.log" ||
    fail_with_log redis-cli "could not form the cluster"
  for address in "${addresses[@]}"; do
    port=${address#*:}
    wait_for_server "redis-cluster-$port" redis_answers cluster_state:ok "$port" cluster info
  done
  publish ONCEWARD_TEST_REDIS_CLUSTER "redis+cluster://$(IFS=, && echo "${addresses[*]}")"
}

# Prometheus alert rules for Onceward. docs/runbooks.md has a section for each.
#
# Every node reports the same effect metrics, from the database, so the rules take their max. If one
# Prometheus watches several databases, add the label that tells them apart to each `by`.
groups:
  - name: onceward-effects
    rules:
      - alert: OncewardEffectsUnknown
        expr: max by (type) (onceward_effects{state="unknown"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} {{ $labels.type }} effects may or may not have been applied"
      - alert: OncewardEffectsWaiting
        expr: max by (type) (onceward_effect_oldest_pending_age_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "An effect of the type {{ $labels.type }} has waited for over 15 minutes"
      - alert: OncewardEffectsFailed
        expr: max by (type) (onceward_effects{state="failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.type }} effects have failed"
      - alert: OncewardEffectsPartial
        expr: max by (type) (onceward_effects{state="partial"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.type }} effects were applied only in part"
      - alert: OncewardProviderDown
        expr: max by (provider) (onceward_circuit_open) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Calls to {{ $labels.provider }} keep failing"
      - alert: OncewardForcedResend
        expr: max by (type) (increase(onceward_force_resends_total[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: "An operator has force-resent an effect of the type {{ $labels.type }}"

  # A consumer can be up to date while its effects pile up, and the other way round.
  - name: onceward-events
    rules:
      - alert: OncewardConsumerBehind
        expr: max by (consumer) (onceward_consumer_lag) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are waiting for the consumer {{ $labels.consumer }}"
      - alert: OncewardConsumerStuck
        expr: max by (consumer) (onceward_consumer_stuck) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The consumer {{ $labels.consumer }} is stuck on at least one node"
      - alert: OncewardEventsRejected
        expr: max(onceward_events_set_aside{state="rejected"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} events were rejected"
      - alert: OncewardEventsConflict
        expr: max(onceward_events_set_aside{state="conflict"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} events reused the id of a different event, and were not applied"

  - name: onceward-requests
    rules:
      - alert: OncewardRequestsUnknown
        expr: max(onceward_unknown_request_oldest_age_seconds) > 600
        labels: {severity: critical}
        annotations:
          summary: "A request has been unknown for over 10 minutes"
      - alert: OncewardStoreDown
        expr: min by (store) (onceward_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A node cannot read its {{ $labels.store }} store"
      - alert: OncewardNotReady
        expr: min(onceward_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A node cannot write to its stores"

  - name: onceward-jobs
    rules:
      - alert: OncewardJobsUnknown
        expr: max(onceward_jobs{state="unknown"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} jobs have lost their runners"
      - alert: OncewardJobsFailed
        expr: max(onceward_jobs{state="failed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs have failed"

  # The rules above go quiet when no node reports.
  - name: onceward-nodes
    rules:
      - alert: OncewardNodeDown
        expr: up == 0 and on (job, instance) last_over_time(onceward_ready[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The node {{ $labels.instance }} does not answer"
      - alert: OncewardDown
        expr: absent(onceward_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No node reports metrics"
      - alert: OncewardReloadFailed
        expr: max(onceward_reload_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: "A node refused its new config, and still runs the old one"

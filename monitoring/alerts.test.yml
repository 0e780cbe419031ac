# promtool test rules alerts.test.yml
#
# Two nodes report each series: healthy for 20 minutes, then not. That must raise one alert, and only then.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'onceward_effects{type="sms",state="unknown",instance="a"}', values: 0+0x20 300+0x20}
      - {series: 'onceward_effects{type="sms",state="unknown",instance="b"}', values: 0+0x20 300+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardEffectsUnknown}
      - eval_time: 35m
        alertname: OncewardEffectsUnknown
        exp_alerts:
          - exp_labels: {type: sms, severity: critical}
            exp_annotations: {summary: 300 sms effects may or may not have been applied}
  - interval: 1m
    input_series:
      - {series: 'onceward_effect_oldest_pending_age_seconds{type="sms",instance="a"}', values: 900+0x20 7200+0x20}
      - {series: 'onceward_effect_oldest_pending_age_seconds{type="sms",instance="b"}', values: 900+0x20 7200+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardEffectsWaiting}
      - eval_time: 35m
        alertname: OncewardEffectsWaiting
        exp_alerts:
          - exp_labels: {type: sms, severity: warning}
            exp_annotations: {summary: An effect of the type sms has waited for over 15 minutes}
  - interval: 1m
    input_series:
      - {series: 'onceward_effects{type="sms",state="failed",instance="a"}', values: 0+0x20 2+0x20}
      - {series: 'onceward_effects{type="sms",state="failed",instance="b"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardEffectsFailed}
      - eval_time: 35m
        alertname: OncewardEffectsFailed
        exp_alerts:
          - exp_labels: {type: sms, severity: warning}
            exp_annotations: {summary: 2 sms effects have failed}
  - interval: 1m
    input_series:
      - {series: 'onceward_circuit_open{provider="texts",instance="a"}', values: 0+0x20 1+0x20}
      - {series: 'onceward_circuit_open{provider="texts",instance="b"}', values: 0+0x20 1+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardProviderDown}
      - eval_time: 35m
        alertname: OncewardProviderDown
        exp_alerts:
          - exp_labels: {provider: texts, severity: critical}
            exp_annotations: {summary: Calls to texts keep failing}
  - interval: 1m
    input_series:
      - {series: 'onceward_force_resends_total{type="sms",instance="a"}', values: 3+0x20 4+0x20}
      - {series: 'onceward_force_resends_total{type="sms",instance="b"}', values: 3+0x20 4+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardForcedResend}
      - eval_time: 25m
        alertname: OncewardForcedResend
        exp_alerts:
          - exp_labels: {type: sms, severity: info}
            exp_annotations: {summary: An operator has force-resent an effect of the type sms}
  - interval: 1m
    input_series:
      - {series: 'onceward_consumer_lag{consumer="shop",instance="a"}', values: 1000+0x20 5000+0x20}
      - {series: 'onceward_consumer_lag{consumer="shop",instance="b"}', values: 1000+0x20 5000+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardConsumerBehind}
      - eval_time: 35m
        alertname: OncewardConsumerBehind
        exp_alerts:
          - exp_labels: {consumer: shop, severity: warning}
            exp_annotations: {summary: 5000 messages are waiting for the consumer shop}
  - interval: 1m
    input_series:
      - {series: 'onceward_events_set_aside{state="rejected",instance="a"}', values: 0+0x20 3+0x20}
      - {series: 'onceward_events_set_aside{state="rejected",instance="b"}', values: 0+0x20 3+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardEventsRejected}
      - eval_time: 35m
        alertname: OncewardEventsRejected
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 3 events were rejected}
  - interval: 1m
    input_series:
      - {series: 'onceward_events_set_aside{state="conflict",instance="a"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardEventsConflict}
      - eval_time: 35m
        alertname: OncewardEventsConflict
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "2 events reused the id of a different event, and were not applied"}
  - interval: 1m
    input_series:
      - {series: 'onceward_unknown_request_oldest_age_seconds{instance="a"}', values: 600+0x20 601+0x20}
      - {series: 'onceward_unknown_request_oldest_age_seconds{instance="b"}', values: 600+0x20 601+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardRequestsUnknown}
      - eval_time: 35m
        alertname: OncewardRequestsUnknown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A request has been unknown for over 10 minutes}
  - interval: 1m
    input_series:
      - {series: 'onceward_store_up{store="keys",instance="a"}', values: 1+0x20 0+0x20}
      - {series: 'onceward_store_up{store="keys",instance="b"}', values: 1+0x20 0+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardStoreDown}
      - eval_time: 35m
        alertname: OncewardStoreDown
        exp_alerts:
          - exp_labels: {store: keys, severity: critical}
            exp_annotations: {summary: A node cannot read its keys store}
  - interval: 1m
    input_series:
      - {series: 'onceward_effects{type="rows",state="partial",instance="a"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardEffectsPartial}
      - eval_time: 35m
        alertname: OncewardEffectsPartial
        exp_alerts:
          - exp_labels: {type: rows, severity: warning}
            exp_annotations: {summary: 2 rows effects were applied only in part}
  - interval: 1m
    input_series:
      - {series: 'onceward_consumer_stuck{consumer="orders",instance="a"}', values: 0+0x20 1+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardConsumerStuck}
      - eval_time: 35m
        alertname: OncewardConsumerStuck
        exp_alerts:
          - exp_labels: {consumer: orders, severity: critical}
            exp_annotations: {summary: The consumer orders is stuck on at least one node}
  - interval: 1m
    input_series:
      - {series: 'onceward_ready{instance="a"}', values: 1+0x20 0+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardNotReady}
      - eval_time: 35m
        alertname: OncewardNotReady
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A node cannot write to its stores}
  - interval: 1m
    input_series:
      - {series: 'up{job="onceward",instance="a"}', values: 1+0x20 0+0x20}
      - {series: 'onceward_ready{job="onceward",instance="a"}', values: 1+0x20 stale}
      - {series: 'up{job="another",instance="b"}', values: 0+0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardNodeDown}
      - {eval_time: 20m, alertname: OncewardDown}
      - eval_time: 25m
        alertname: OncewardNodeDown
        exp_alerts:
          - exp_labels: {job: onceward, instance: a, severity: critical}
            exp_annotations: {summary: The node a does not answer}
      - eval_time: 25m
        alertname: OncewardDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No node reports metrics}
  - interval: 1m
    input_series:
      - {series: 'onceward_reload_failed{instance="a"}', values: 0+0x20 1+0x20}
      - {series: 'onceward_reload_failed{instance="b"}', values: 0+0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardReloadFailed}
      - eval_time: 25m
        alertname: OncewardReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A node refused its new config, and still runs the old one"}
  - interval: 1m
    input_series:
      - {series: 'onceward_jobs{state="unknown",instance="a"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardJobsUnknown}
      - eval_time: 35m
        alertname: OncewardJobsUnknown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 2 jobs have lost their runners}
  - interval: 1m
    input_series:
      - {series: 'onceward_jobs{state="failed",instance="a"}', values: 0+0x20 2+0x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OncewardJobsFailed}
      - eval_time: 35m
        alertname: OncewardJobsFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 2 jobs have failed}

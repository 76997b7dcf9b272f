type: spaniel
display_name: Spaniel Exporter

status:
  class: exporter
  stability:
    alpha: [traces, logs]
  disable_codecov_badge: true

sending_queue:
  support: has_overrides
  rationale: A queue in memory acknowledges spans before they are durable, so it is off, and waits for the result when it is switched on.
  overrides:
    enabled: false
    wait_for_result: true
    batch:
      enabled: false

tests:
  host: newTestHost(t)

telemetry:
  metrics:
    spaniel_invalid_utf8_strings:
      enabled: true
      stability: alpha
      description: Strings in which invalid UTF-8 was replaced.
      unit: "{string}"
      sum:
        value_type: int
        monotonic: true
    spaniel_truncated_rows:
      enabled: true
      stability: alpha
      description: Rows that were trimmed to the limits, and so have meta.truncated.
      unit: "{row}"
      sum:
        value_type: int
        monotonic: true

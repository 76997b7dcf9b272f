type: spaniel_storage
display_name: Spaniel Storage Extension

status:
  class: extension
  stability:
    alpha: [extension]
  disable_codecov_badge: true

tests:
  # The generated lifecycle test would share one data folder between runs. extension_test.go has its own.
  skip_lifecycle: true

telemetry:
  metrics:
    spaniel_duplicate_spans:
      enabled: true
      stability: alpha
      description: Spans that were dropped because they had been stored before.
      unit: "{span}"
      sum:
        value_type: int
        monotonic: true

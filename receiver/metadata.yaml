type: spaniel_query
display_name: Spaniel Query Receiver

status:
  class: receiver
  stability:
    alpha: [traces, logs]
  disable_codecov_badge: true

tests:
  host: newTestHost(t)
  config:
    endpoint: 127.0.0.1:0

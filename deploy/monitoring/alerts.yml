# Alert rules for Prometheus, on the metrics of `gbpd --metrics` and `gbp-gateway --metrics`.
# They expect the scrape jobs to be named gbpd and gbp-gateway.
groups:
  - name: gbp
    rules:
      - alert: GbpDown
        expr: up{job=~"gbpd|gbp-gateway"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} does not answer."

      # A machine may have no card by design, so the lack of one counts only where one has lately worked.
      - alert: GbpBackEndFault
        expr: >
          max by (instance, fault) (1 - gbpd_device_healthy{fault!="no_device"}) == 1
          or (max by (instance, fault) (1 - gbpd_device_healthy) == 1
            and on (instance) max_over_time(gbpd_operations_total[1d]) > 0)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The back end on {{ $labels.instance }} has the fault {{ $labels.fault }}, so CPUs do its work."

      - alert: GbpWrongResults
        expr: sum by (instance) (increase(gbpd_wrong_results_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Results on {{ $labels.instance }} failed their check. A card or a key is faulty."

      - alert: GbpClientsRefused
        expr: sum by (instance, reason) (rate(gbpd_refusals_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "gbpd on {{ $labels.instance }} turns clients away, for the reason {{ $labels.reason }}."

      - alert: GbpServerCannotPause
        expr: sum by (instance, program) (rate(gbp_cpu_operations_total{reason="cannot_pause"}[5m])) > 100
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} is busy, but cannot pause. See `gbp doctor PID`."

      - alert: GbpHeldKeyRefused
        expr: sum by (instance, reason) (rate(gbpd_held_refusals_total[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "gbpd on {{ $labels.instance }} refuses to sign, for the reason {{ $labels.reason }}."

      - alert: GbpKeyHostUnreachable
        expr: gbpd_upstream_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use the key host {{ $labels.host }}."

      - alert: GbpNoKeyHost
        expr: max by (instance) (gbpd_upstream_ready) == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no key host, so its full handshakes fail."

      - alert: GbpGatewayOverloaded
        expr: sum by (instance) (rate(gbp_gateway_requests_total{outcome="overloaded"}[2m])) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The gateway on {{ $labels.instance }} refuses requests for lack of room."

# For `promtool test rules`. Each rule fires for one instance, and not for a healthy one beside it.
rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gbpd",instance="bad"}', values: 0x30}
      - {series: 'up{job="gbpd",instance="good"}', values: 1x30}
      - {series: 'up{job="other",instance="good"}', values: 0x30}
      - {series: 'gbpd_device_healthy{instance="bad",op="p256_sign",fault="device_error"}', values: 0x30}
      - {series: 'gbpd_device_healthy{instance="good",op="p256_sign",fault="none"}', values: 1x30}
      - {series: 'gbpd_device_healthy{instance="cardless",op="p256_sign",fault="no_device"}', values: 0x30}
      - {series: 'gbpd_device_healthy{instance="lost",op="p256_sign",fault="no_device"}', values: _x5 0x25}
      - {series: 'gbpd_operations_total{instance="lost",op="p256_sign"}', values: 9x4 stale}
      - {series: 'gbpd_wrong_results_total{instance="bad",op="rsa2048_private"}', values: 0+1x30}
      - {series: 'gbpd_wrong_results_total{instance="good",op="rsa2048_private"}', values: 3x30}
      - {series: 'gbpd_refusals_total{instance="bad",reason="full"}', values: 0+1x30}
      - {series: 'gbpd_refusals_total{instance="good",reason="full"}', values: 0 1x29}
      - {series: 'gbp_cpu_operations_total{instance="bad",program="nginx",reason="cannot_pause"}', values: 0+60000x30}
      - {series: 'gbp_cpu_operations_total{instance="good",program="nginx",reason="cannot_pause"}', values: 0+60x30}
      - {series: 'gbp_cpu_operations_total{instance="good",program="nginx",reason="light_load"}', values: 0+60000x30}
      - {series: 'gbpd_held_refusals_total{instance="bad",reason="retired"}', values: 0+5x30}
      - {series: 'gbpd_held_refusals_total{instance="good",reason="retired"}', values: 0 5x29}
      - {series: 'gbpd_upstream_ready{instance="bad",host="a:1"}', values: 0x30}
      - {series: 'gbpd_upstream_ready{instance="half",host="a:1"}', values: 0x30}
      - {series: 'gbpd_upstream_ready{instance="half",host="b:1"}', values: 1x30}
      - {series: 'gbp_gateway_requests_total{instance="bad",outcome="overloaded"}', values: 0+9x30}
      - {series: 'gbp_gateway_requests_total{instance="good",outcome="signature"}', values: 0+9x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="GbpDown",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpBackEndFault",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpBackEndFault",instance="lost"}', value: 1}
          - {labels: '{alertname="GbpWrongResults",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpClientsRefused",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpServerCannotPause",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpHeldKeyRefused",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpKeyHostUnreachable",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpKeyHostUnreachable",instance="half"}', value: 1}
          - {labels: '{alertname="GbpNoKeyHost",instance="bad"}', value: 1}
          - {labels: '{alertname="GbpGatewayOverloaded",instance="bad"}', value: 1}
    alert_rule_test:
      - alertname: GbpNoKeyHost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: "bad has no key host, so its full handshakes fail."}

# What an operator sees: the metrics by HTTP, the alert rules, and `gbp doctor PID`.
gbp_script_test(monitoring.prometheus test_prometheus.py)
gbp_script_test(monitoring.doctor test_doctor.py)

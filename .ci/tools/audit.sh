# shellcheck shell=bash
# The real Inspect, whose freshly written logs the audit must match.
pip_install inspect-ai==0.3.299
type_check cli/tests/audit/inspect_logs.py cli/benches/speed/result_files.py

# shellcheck shell=bash
# The real lm-eval. Inspect and the SDKs that `wrap` is tried with come from audit.sh and providers.sh.
venv_install lm-eval 'lm-eval[api]==0.4.13'
type_check cli/tests/wrap/evaluations/*.py .ci/local-model/quiz.py

# shellcheck shell=bash
# GitHub's workflows never run here, so they are at least checked.
conda_install actionlint actionlint
"$SCOREPROOF_TOOLS/actionlint/bin/actionlint" .github/workflows/*.yml

# shellcheck shell=bash
# The real agent CLIs, which the runner's outside checks drive against a loopback mock.
conda_install node 'nodejs>=24.15,<25'
if [ ! -x "$SCOREPROOF_TOOLS/agents/bin/kimi" ]; then
  PATH="$SCOREPROOF_TOOLS/node/bin:$PATH" npm install --silent --global --prefix "$SCOREPROOF_TOOLS/agents" \
    --allow-scripts=@anthropic-ai/claude-code \
    @openai/codex@0.177.4 @anthropic-ai/claude-code@2.1.358 @moonshot-ai/kimi-code@2.11.1
fi
apt_install bubblewrap bzip2 git python3 python3-pip python3-venv strace xz-utils zstd
type_check fixtures/runtime/record_claim_event.py

# shellcheck shell=bash
# Real models behind llama.cpp on loopback, in a scratch folder. It needs Python 3, micromamba and the Hugging Face hub.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$here/../.."
source .ci/install.sh
conda_install llama llama.cpp
pip_install gguf huggingface_hub numpy openai
cargo build
export PATH="$PWD/target/debug:$PATH"

scratch=$(mktemp -d)
cd "$scratch"
servers=()
stop_servers() {
  kill "${servers[@]}" 2>/dev/null || true
  wait
}
trap 'stop_servers; rm -rf "$scratch"' EXIT
export SCOREPROOF_HOME=$scratch/home OPENAI_API_KEY=dummy-key

# serve MODEL: sets `url` to its base address.
serve() {
  local weights=$SCOREPROOF_TOOLS/$1.gguf port
  [ -f "$weights" ] || { python "$here/to_gguf.py" "$1" "$weights.part" && mv "$weights.part" "$weights"; }
  port=$(python -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  env -i HOME="$scratch" "$SCOREPROOF_TOOLS/llama/bin/llama-server" --model "$weights" --alias "$1" \
    --host 127.0.0.1 --port "$port" --ctx-size 8192 --parallel 1 --threads 1 >"$1.log" 2>&1 &
  servers+=($!)
  curl --silent --fail --retry 120 --retry-all-errors --retry-delay 1 "http://127.0.0.1:$port/health" >/dev/null
  url=http://127.0.0.1:$port/v1
}

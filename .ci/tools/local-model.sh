# shellcheck shell=bash
# What the check with a real llama.cpp imports.
pip_install gguf huggingface_hub numpy
type_check .ci/local-model/to_gguf.py

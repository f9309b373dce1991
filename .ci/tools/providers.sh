# shellcheck shell=bash
# The official SDKs, against whose types the providers' stand-ins check each request and reply.
pip_install anthropic==2.25.0 openai==3.77.0 'pydantic>=2.12' jsonschema types-jsonschema
type_check cli/tests/providers/stand_in

"""What the servers that imitate Chat Completions refuse, each in its own words."""

import json

from exchange import Json, Refused, Request, sign
from providers import Model
from schemas import check_anthropic
from script import THOUGHT

PDF_REFUSALS = {
    "gemini": "Invalid content part type: file",
    "vllm": "Unsupported chat content part type: 'file'.",
    "ollama": "invalid message format",
    "llama-cpp": "unsupported content[].type",
}


def check(request: Request, prompt_tokens: int, schema: Json | None) -> Model:
    host, model = request.host, find_model(request)
    if request.log.pdf and host in PDF_REFUSALS:
        raise Refused(PDF_REFUSALS[host])
    if request.log.tools and not model.takes_tools:
        raise Refused(
            f"registry.ollama.ai/library/{request.log.model} does not support tools"
            if host == "ollama"
            else '"auto" tool choice requires --enable-auto-tool-choice '
            "and --tool-call-parser to be set"
        )
    check_context(request, prompt_tokens, request.context_tokens(model))
    if host == "gemini":
        check_gemini(request.body)
    if host == "openrouter":
        try:
            check_routed_to_anthropic(request.body, schema)
        except Refused as refused:
            error = {"type": "invalid_request_error", "message": refused.message}
            raw = json.dumps({"type": "error", "error": error})
            refused.fields["metadata"] = {"raw": raw, "provider_name": "Anthropic"}
            raise
    return model


def find_model(request: Request) -> Model:
    name, models = str(request.log.model), request.provider.models
    if name in models:
        return models[name]
    match request.host:
        case "llama-cpp":
            return next(iter(models.values()))
        case "gemini":
            raise Refused(f"models/{name} is not found for API version v1main.", 404)
        case "openrouter":
            raise Refused(f"{name} is not a valid model ID")
        case "ollama":
            raise Refused(f"model '{name}' not found", 404, type="not_found_error")
        case _:
            raise Refused(f"The model `{name}` does not exist.", 404)


def check_context(request: Request, prompt: int, limit: int) -> None:
    cap = request.log.output_cap or 0
    match request.host:
        case "gemini" if prompt > limit:
            raise Refused(
                f"The input token count ({prompt}) exceeds the maximum number of "
                f"tokens allowed ({limit})."
            )
        case "llama-cpp" if prompt > limit:
            raise Refused(
                f"request ({prompt} tokens) exceeds the available context size "
                f"({limit} tokens), try increasing it",
                type="exceed_context_size_error",
                n_prompt_tokens=prompt,
                n_ctx=limit,
            )
        case "openrouter" if prompt + cap > limit:
            raise Refused(
                f"This endpoint's maximum context length is {limit} tokens. However, "
                f"you requested about {prompt + cap} tokens ({prompt} of text input, "
                f"{cap} in the output). Please reduce the length of either one."
            )
        case "vllm" if prompt + cap > limit:
            # It stops counting at the first token that does not fit.
            counted = max(limit - cap, 0) + 1
            raise Refused(
                f"This model's maximum context length is {limit} tokens. However, you "
                f"requested {cap} output tokens and your prompt contains at least "
                f"{counted} input tokens, for a total of at least {counted + cap} "
                "tokens. Please reduce the length of the input prompt or the number "
                "of requested output tokens.",
                param="input_tokens",
            )


def thought_signature(call_id: str) -> Json:
    return {"google": {"thought_signature": sign(call_id)}}


def check_gemini(body: Json) -> None:
    for name in ("store", "metadata", "prompt_cache_key", "verbosity"):
        if name in body:
            raise Refused(
                f'Invalid JSON payload received. Unknown name "{name}": '
                "Cannot find field."
            )
    if "max_tokens" in body and "max_completion_tokens" in body:
        raise Refused("max_tokens and max_completion_tokens cannot both be set")
    # Of parallel calls, only the first is signed.
    for call in (m["tool_calls"][0] for m in body["messages"] if m.get("tool_calls")):
        if "extra_content" not in call:
            raise Refused(
                "Function call is missing a thought_signature in functionCall parts."
            )
        if call["extra_content"] != thought_signature(call["id"]):
            raise Refused("Corrupted thought signature.")


def check_routed_to_anthropic(body: Json, schema: Json | None) -> None:
    if schema:
        check_anthropic(schema, "output_config.format.schema")
    for index, message in enumerate(body["messages"]):
        details = message.get("reasoning_details", [])
        signed = [(detail.get("text"), detail.get("signature")) for detail in details]
        if message.get("tool_calls") and signed != [(THOUGHT, sign(THOUGHT))]:
            raise Refused(
                f"messages.{index}.content.0: Invalid `signature` in `thinking` block"
            )

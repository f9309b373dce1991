"""What every Chat Completions server refuses, and what OpenAI and Azure add."""

import copy

import compatible_checks as compatible
import openai_checks as shared
from exchange import Json, Refused, Request, parts
from openai.types.chat import completion_create_params as params
from providers import Model
from schemas import count_properties
from sdk import check_request

# Fields that a provider takes in a message, a part or a call, beyond OpenAI's own.
REASONING = ("reasoning", "reasoning_content")
EXTENSIONS = {
    "gemini": ("extra_content",),
    "openrouter": (*REASONING, "reasoning_details", "cache_control"),
    "vllm": REASONING,
    "ollama": REASONING,
    "llama-cpp": REASONING,
}


def check(request: Request, prompt_tokens: int) -> Model:
    check_types(request)
    body = request.body
    request.log.pdf = bool(files(body))
    request.log.schema_properties = count_properties(format_of(body).get("schema"))
    # Ollama silently ignores the newer name.
    cap = None if request.host == "ollama" else body.get("max_completion_tokens")
    request.log.output_cap = cap or body.get("max_tokens")
    check_calls(body["messages"])
    if request.host in ("openai", "azure"):
        return check_openai(request, prompt_tokens)
    return compatible.check(request, prompt_tokens, format_of(body).get("schema"))


def check_types(request: Request) -> None:
    body = copy.deepcopy(request.body)
    for message in body.get("messages", []):
        calls = message.get("tool_calls") or []
        for holder in (message, *parts(message.get("content")), *calls):
            for name in EXTENSIONS.get(request.host, ()):
                holder.pop(name, None)
    if request.host == "openrouter":
        for name in ("reasoning", "provider", "usage", "cache_control"):
            body.pop(name, None)
    kind = params.CompletionCreateParamsStreaming
    check_request(kind, body | {"stream": True}, shared.type_fault)


def format_of(body: Json) -> Json:
    given: Json = body.get("response_format", {}).get("json_schema", {})
    return given


def files(body: Json) -> list[Json]:
    contents = [part for m in body["messages"] for part in parts(m.get("content"))]
    return [part["file"] for part in contents if part["type"] == "file"]


def check_calls(messages: list[Json]) -> None:
    unanswered: list[str] = []
    for message in [*messages, {"role": "end"}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                raise Refused(
                    "Invalid parameter: messages with role 'tool' must be a response "
                    "to a preceeding message with 'tool_calls'."
                )
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            raise Refused(
                "An assistant message with 'tool_calls' must be followed by tool "
                "messages responding to each 'tool_call_id'. The following "
                f"tool_call_ids did not have response messages: {', '.join(unanswered)}"
            )
        else:
            unanswered = [call["id"] for call in message.get("tool_calls", [])]


def check_openai(request: Request, prompt_tokens: int) -> Model:
    body, model = request.body, shared.find_model(request)
    effort = body.get("reasoning_effort")
    if "max_tokens" in body and model.efforts:
        raise shared.unsupported("max_tokens", " Use 'max_completion_tokens' instead.")
    shared.check_cap(model, request.log.output_cap, "max_tokens")
    shared.check_effort(model, effort, "reasoning_effort")
    if shared.reasons(model, effort) and body.get("temperature") not in (None, 1):
        raise Refused(
            f"Unsupported value: 'temperature' does not support {body['temperature']} "
            "with this model. Only the default (1) value is supported.",
            param="temperature",
            code="unsupported_value",
        )
    generation = model.name_in_reply[:7]
    if request.log.tools and effort != "none":
        start = (
            "Function tools with reasoning_effort are not supported for "
            f"{request.log.model} in /v1/chat/completions."
        )
        if generation == "gpt-5.6":
            advice = "use /v1/responses or set reasoning_effort to 'none'."
            message = f"{start} To use function tools, {advice}"
            raise Refused(message, param="reasoning_effort")
        if generation == "gpt-5.5" and effort:
            message = f"{start} Please use /v1/responses instead."
            raise Refused(message, param="reasoning_effort")
    if "tool_choice" in body and not request.log.tools:
        message = "'tool_choice' is only allowed when 'tools' are specified."
        raise Refused(
            f"Invalid value for 'tool_choice': {message}", param="tool_choice"
        )
    functions = [tool["function"] for tool in body.get("tools", [])]
    shared.check_schemas(format_of(body), "response_format", functions)
    for file in files(body):
        shared.check_file(file)
    if prompt_tokens > (limit := request.context_tokens(model)):
        raise Refused(
            f"Input tokens exceed the configured limit of {limit} tokens. "
            f"Your messages resulted in {prompt_tokens} tokens. "
            "Please reduce the length of the messages.",
            param="messages",
            code="context_length_exceeded",
        )
    return model

"""What OpenAI's Responses API refuses."""

import copy

import openai_checks as shared
from exchange import Json, Refused, Request, parts, sign
from openai.types.responses import response_create_params as params
from providers import Model
from schemas import count_properties
from sdk import check_request


def check(request: Request) -> Model:
    body = request.body
    kind = params.ResponseCreateParamsStreaming
    check_request(kind, published(request) | {"stream": True}, shared.type_fault)
    contents = [part for item in items(body) for part in parts(item.get("content"))]
    files = [part for part in contents if part["type"] == "input_file"]
    request.log.pdf = bool(files)
    request.log.schema_properties = count_properties(format_of(body).get("schema"))
    request.log.output_cap = cap = body.get("max_output_tokens")

    model = shared.find_model(request)
    shared.check_cap(model, cap, "max_output_tokens")
    if cap is not None and cap < 16:
        raise Refused(
            "Invalid 'max_output_tokens': integer below minimum value. "
            f"Expected a value >= 16, but got {cap} instead.",
            param="max_output_tokens",
            code="integer_below_min_value",
        )
    shared.check_effort(model, effort_of(body), "reasoning.effort")
    reasons = shared.reasons(model, effort_of(body))
    if reasons and body.get("temperature") not in (None, 1):
        raise shared.unsupported("temperature")
    shared.check_schemas(format_of(body), "text.format.schema", body.get("tools", []))
    for file in files:
        shared.check_file(file)
    check_reasoning(body, reasons)
    check_calls(body)
    return model


def published(request: Request) -> Json:
    """The body without what only OpenAI's own Codex sends, which the SDK's types lack."""
    body = copy.deepcopy(request.body)
    if request.headers.get("originator", "").startswith("codex"):
        body.pop("client_metadata", None)
        for item in items(body):
            item.pop("internal_chat_message_metadata_passthrough", None)
            if item.get("role") in ("developer", "user"):
                item.pop("id", None)
            if item.get("role") == "assistant":
                item.setdefault("status", "completed")
                for part in item["content"]:
                    part.setdefault("annotations", [])
            if item.get("type") == "reasoning" and item.get("content") is None:
                item.pop("content", None)
    return body


def items(body: Json) -> list[Json]:
    given = body.get("input", [])
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def format_of(body: Json) -> Json:
    given: Json = body.get("text", {}).get("format", {})
    return given if "schema" in given else {}


def effort_of(body: Json) -> str | None:
    return (body.get("reasoning") or {}).get("effort")


def encrypted(item_id: str) -> str:
    return f"gAAAAA{sign(item_id) * 8}"


def check_reasoning(body: Json, reasons: bool) -> None:
    reasoned = False
    for item in items(body):
        kind, name = item.get("type"), item.get("id")
        if kind == "reasoning":
            reasoned, content = True, item.get("encrypted_content")
            if content is None and body.get("store") is False:
                raise Refused(
                    f"Item with id '{name}' not found. Items are not persisted when "
                    "`store` is set to false. Try again with `store` set to true, "
                    "or remove this item from your input.",
                    404,
                    param="input",
                )
            if content not in (None, encrypted(item["id"])):
                raise Refused(
                    f"The encrypted content for item {name} could not be verified.",
                    code="invalid_encrypted_content",
                )
        elif kind == "function_call_output":
            reasoned = False
        # OpenAI lets this pass if the call has no id, but the reasoning is then lost.
        elif kind == "function_call" and reasons and not reasoned:
            raise Refused(
                f"Item '{name}' of type 'function_call' was provided without its "
                "required 'reasoning' item.",
                param="input",
            )


def check_calls(body: Json) -> None:
    calls, outputs = (
        {str(item.get("call_id")) for item in items(body) if item.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    if missing := calls - outputs:
        message = f"No tool output found for function call {min(missing)}."
        raise Refused(message, param="input")
    if stray := outputs - calls:
        message = "No tool call found for function call output with call_id"
        raise Refused(f"{message} {min(stray)}.", param="input")

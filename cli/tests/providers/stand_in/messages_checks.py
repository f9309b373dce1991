"""What Anthropic's Messages API refuses, at Anthropic and on Bedrock and Vertex."""

from anthropic.types import message_create_params as params
from anthropic.types.beta import message_create_params as beta_params
from exchange import Json, Refused, Request, is_pdf, parts, sign
from providers import Model
from schemas import check_anthropic, count_properties
from sdk import check_request

OLD_VERSION, NEW_VERSION = "2023-06-01", "2026-10-21"
EXTRA = "Extra inputs are not permitted"


def check(request: Request) -> Model:
    check_types(request)
    body, name = request.body, str(request.log.model)
    contents = [parts(message["content"]) for message in body["messages"]]
    request.log.pdf = any(b["type"] == "document" for c in contents for b in c)
    request.log.schema_properties = count_properties(schema_of(body))
    request.log.output_cap = cap = body["max_tokens"]

    model = request.provider.models.get(name)
    if model is None:
        on_vertex = f"Publisher Model `{name}` was not found."
        raise Refused(on_vertex if request.host == "vertex" else f"model: {name}", 404)
    if cap > model.output_tokens:
        raise Refused(
            f"max_tokens: {cap} > {model.output_tokens}, which is the maximum allowed "
            f"number of output tokens for {model.name_in_reply}"
        )
    if "temperature" in body and model.thinks_by_default:
        raise Refused("`temperature` is deprecated for this model.")
    if body.get("output_config", {}).get("effort") not in (None, *model.efforts):
        raise Refused("This model does not support the effort parameter.")
    check_schemas(request)
    check_turns(body, model)
    return model


def check_types(request: Request) -> None:
    body = dict(request.body)
    if request.host == "vertex":
        if "model" in body:
            raise Refused(f"model: {EXTRA}")
        body["model"] = request.log.model
        field, version = "anthropic_version", body.pop("anthropic_version", None)
        old_version = "vertex-2023-10-16"
    else:
        field, version = "anthropic-version", request.headers.get("anthropic-version")
        old_version = OLD_VERSION
    if version not in (old_version, NEW_VERSION):
        raise Refused(f"{field}: {version!r} is not a valid version")
    if version == old_version:
        # The SDK's types describe the new version, which has no sampling settings.
        body.pop("temperature", None)
    # The SDK turns the first two into headers; only Anthropic caches by itself.
    misplaced = ["workspace_id", "user_profile_id"]
    for name in misplaced + ["cache_control"] * (request.host != "anthropic"):
        if name in body:
            raise Refused(f"{name}: {EXTRA}")
    is_beta = "anthropic-beta" in request.headers
    check_request(
        (beta_params if is_beta else params).MessageCreateParamsStreaming,
        body | {"stream": True},
        lambda path, fault: Refused(f"{path}: {fault['msg']}"),
    )


def schema_of(body: Json) -> Json | None:
    return (body.get("output_config", {}).get("format") or {}).get("schema")


def check_schemas(request: Request) -> None:
    if schema := schema_of(request.body):
        if request.host == "bedrock":
            raise Refused(f"output_config.format: {EXTRA}")
        check_anthropic(schema, "output_config.format.schema")
    for index, tool in enumerate(request.body.get("tools", [])):
        if "strict" in tool and request.host == "bedrock":
            raise Refused(f"tools.{index}.custom.strict: {EXTRA}")
        if tool.get("strict"):
            check_anthropic(tool["input_schema"], f"tools.{index}.custom")


def check_turns(body: Json, model: Model) -> None:
    unanswered: list[str] = []
    for index, message in enumerate(body["messages"]):
        place, blocks = f"messages.{index}", parts(message["content"])
        if not blocks:
            raise Refused(f"{place}: all messages must have non-empty content")
        # Results count only at the start of their turn.
        results = [block.get("tool_use_id") for block in blocks[: len(unanswered)]]
        if missing := [each for each in unanswered if each not in results]:
            raise Refused(
                f"{place}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}."
            )
        for number, block in enumerate(blocks):
            at = f"{place}.content.{number}"
            if block["type"] == "tool_result" and number >= len(unanswered):
                raise Refused(
                    f"{at}: unexpected `tool_use_id` found in `tool_result` blocks: "
                    f"{block['tool_use_id']}."
                )
            check_block(block, at, body, model)
        unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if unanswered and thinks(body, model) and blocks[0]["type"] != "thinking":
            raise Refused(
                f"{place}.content.0.type: Expected `thinking` or `redacted_thinking`, "
                f"but found `{blocks[0]['type']}`."
            )
    roles = [each["role"] for each in body["messages"] if each["role"] != "system"]
    if roles[-1:] != ["user"]:
        raise Refused("The conversation must end with a user message.")


def check_block(block: Json, at: str, body: Json, model: Model) -> None:
    if block["type"] == "text" and not block["text"].strip():
        raise Refused("messages: text content blocks must contain non-whitespace text")
    if block["type"] == "document" and not is_pdf(block["source"].get("data", "")):
        raise Refused(f"{at}.pdf.source.base64.data: The PDF specified was not valid.")
    if block["type"] == "thinking":
        invalid = f"{at}: Invalid `signature` in `thinking` block"
        if not block["signature"].startswith(sign(block["thinking"])):
            raise Refused(invalid)
        if block["signature"] != signature(block["thinking"], body, model):
            raise Refused(f"{invalid}. The block is bound to a different conversation.")


def thinks(body: Json, model: Model) -> bool:
    asked = body.get("thinking", {}).get("type")
    return asked != "disabled" if asked else model.thinks_by_default


def signature(thinking: str, body: Json, model: Model) -> str:
    prefix = [unmarked(each) for each in opening(body)] if model.binds_thinking else []
    return sign(thinking) + sign(prefix)


def opening(body: Json) -> list[Json]:
    return [*body.get("tools", []), *parts(body.get("system"))]


def unmarked(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control"}

"""What a provider does before it reads a body, and the form of its errors."""

import json
import re

from exchange import Json, Refused, Request
from providers import KEY

ROUTES = {
    "messages": "/v1/messages",
    "responses": "/responses",
    "chat": "/chat/completions",
}
VERTEX_ROUTE = "/publishers/anthropic/models/([^/:]+):(?:streamRawPredict|rawPredict)"


def answer(request: Request, body: bytes) -> str | list[str]:
    """A JSON text, or the events of a stream."""
    route(request)
    check_key(request)
    try:
        request.body = json.loads(body)
    except ValueError as error:
        raise Refused(f"The request body is not valid JSON: {error}") from None
    request.log.model = request.log.model or request.body.get("model")
    request.log.tools = bool(request.body.get("tools"))
    # Each SDK takes seconds to import, so only the one in use is.
    if request.log.api == "messages":
        from messages_reply import reply
    elif request.log.api == "responses":
        from responses_reply import reply
    else:
        from chat_reply import reply
    return reply(request)


def route(request: Request) -> None:
    for api in request.provider.apis:
        pattern = VERTEX_ROUTE if request.host == "vertex" else ROUTES[api]
        path = request.path.removesuffix("?beta=true")
        if found := re.fullmatch(request.provider.base + pattern, path):
            request.log.api = api
            request.log.model = found[1] if found.groups() else None
            return
    messages = {
        "openai": f"Invalid URL (POST {request.path})",
        "azure": "Resource not found",
        "ollama": "404 page not found",
        "llama-cpp": "File Not Found",
    }
    raise Refused(messages.get(request.host, "Not Found"), 404)


def check_key(request: Request) -> None:
    sent = [
        request.headers[name] == (f"Bearer {KEY}" if name == "authorization" else KEY)
        for name in request.provider.key_headers
        if name in request.headers
    ]
    if sent != [True] and not (request.provider.local and not sent):
        match request.host:
            case "anthropic" | "bedrock":
                raise Refused("invalid x-api-key", 401)
            case "vertex":
                raise Refused("Request had invalid authentication credentials.", 401)
            case "gemini":
                raise Refused("API key not valid. Please pass a valid API key.")
            case "ollama":
                pass
            case _:
                message = "Incorrect API key provided."
                raise Refused(message, 401, code="invalid_api_key")

    workspace = request.headers.get("anthropic-workspace-id")
    if workspace == "":
        raise Refused("anthropic-workspace-id header must be a valid workspace ID.")
    if request.options.workspace and workspace is None:
        raise Refused(
            "anthropic-workspace-id is required when authenticating with an "
            "identity-linked API key; send the id of the workspace this request acts in."
        )
    if request.options.workspace and workspace != request.options.workspace:
        raise Refused("Workspace not found.", 404)


def error_body(request: Request, refused: Refused) -> str:
    host, status, message = request.host, refused.status, refused.message
    error: Json = {"code": status, "message": message}
    if request.log.api is None and host == "ollama":
        return message
    if request.log.api is None and host == "vllm":
        return json.dumps({"detail": message})
    if host == "gemini" or (host == "vertex" and status in (401, 404)):
        names = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND"}
        return json.dumps(
            [{"error": error | {"status": names.get(status, "INTERNAL")}}]
        )

    kinds = {401: "authentication_error", 404: "not_found_error", 500: "api_error"}
    kind = kinds.get(status, "invalid_request_error")
    match host:
        case "anthropic" | "bedrock" | "vertex":
            error = {"type": kind, "message": message}
            return json.dumps({"type": "error", "error": error, "request_id": "req_0"})
        case "openrouter":
            if "metadata" in refused.fields:
                error |= {"message": "Provider returned error"} | refused.fields
        case "vllm":
            kind = "NotFoundError" if status == 404 else "BadRequestError"
            error |= {"type": kind, "param": refused.fields.get("param")}
        case "llama-cpp":
            error |= {"type": kind} | refused.fields | {"code": status}
        case _:
            error |= {"type": "invalid_request_error", "param": None, "code": None}
            error |= refused.fields
    return json.dumps({"error": error})

"""A reply of Chat Completions, in each provider's dialect."""

import json
from collections.abc import Iterator

from chat_checks import check, format_of
from compatible_checks import thought_signature
from exchange import Json, Request, pieces, sign, text_of, tokens
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai_checks import reasons
from script import REFUSAL, Conversation, Turn, take_turn
from sdk import check_reply

FINISH_REASONS = {"answer": "stop", "refusal": "stop", "cut-off": "length"}


def reply(request: Request) -> str | list[str]:
    body, host = request.body, request.host
    prompt_tokens = tokens([body.get("tools"), body.get("messages")])
    model = check(request, prompt_tokens)
    if prompt_tokens > request.context_tokens(model):
        # Only Ollama gets here. The answer stays valid, so only the count can tell.
        prompt_tokens, request.log.prompt_cut = request.context_tokens(model), True
    thinks = reasons(model, body.get("reasoning_effort")) or host == "openrouter"
    turn = take_turn(request, conversation(request, thinks))
    request.log.usage = {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": turn.output_tokens,
        "total_tokens": prompt_tokens + turn.output_tokens,
    }

    # Gemini says `stop` even after tool calls.
    finish = FINISH_REASONS.get(turn.did, "stop" if host == "gemini" else "tool_calls")
    head = {"id": f"chatcmpl-{request.number}", "created": 0}
    head["model"] = model.name_in_reply
    if not body.get("stream"):
        return whole(request, head, turn, finish)
    head["object"] = "chat.completion.chunk"

    def chunk(delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return head | {"choices": [choice]}

    chunks = [*map(chunk, deltas(turn, host == "gemini")), chunk({}, finish)]
    if (body.get("stream_options") or {}).get("include_usage") or host == "openrouter":
        chunks.append(head | {"choices": [], "usage": request.log.usage})
    for each in chunks:
        check_reply(ChatCompletionChunk, each)

    # From here on, what the providers send although OpenAI's types do not allow it.
    chunks[1:1] = map(chunk, reasoning_deltas(host, turn.thought))
    if host == "gemini":
        sign_calls(chunks)
    if host == "azure":
        blank = {"id": "", "object": "", "created": 0, "model": "", "choices": []}
        chunks.insert(0, blank | {"prompt_filter_results": [{"prompt_index": 0}]})
    comments = [": OPENROUTER PROCESSING\n\n"] * (host == "openrouter")
    events = [f"data: {json.dumps(each, ensure_ascii=False)}\n\n" for each in chunks]
    return [*comments, *events, "data: [DONE]\n\n"]


def whole(request: Request, head: Json, turn: Turn, finish: str) -> str:
    if request.host != "openai":
        raise NotImplementedError("only OpenAI's dialect is served unstreamed")
    message: Json = {"role": "assistant", "content": turn.text or None}
    message["refusal"] = REFUSAL if turn.did == "refusal" else None
    for call in turn.calls:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        made = {"id": call.id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(made)
    choice = {"index": 0, "message": message, "finish_reason": finish}
    completion = head | {"object": "chat.completion", "usage": request.log.usage}
    completion["choices"] = [choice] * (request.body.get("n") or 1)
    check_reply(ChatCompletion, completion)
    return json.dumps(completion)


def conversation(request: Request, thinks: bool) -> Conversation:
    body, messages = request.body, request.body["messages"]
    schema = format_of(body).get("schema")
    # The schema's grammar leaves these servers no way to write a tool call.
    barred = bool(schema) and request.host in ("vllm", "llama-cpp")
    barred |= body.get("tool_choice") == "none"
    functions = [tool["function"] for tool in body.get("tools", []) if not barred]
    results = [message for message in messages if message["role"] == "tool"]
    return Conversation(
        text_of(next((m["content"] for m in messages if m["role"] == "user"), "")),
        {function["name"]: function["parameters"] for function in functions},
        {each["tool_call_id"]: text_of(each["content"]) for each in results},
        schema,
        thinks,
    )


def deltas(turn: Turn, whole_calls: bool) -> Iterator[Json]:
    yield {"role": "assistant", "content": ""}
    if turn.did == "refusal":
        yield from ({"refusal": piece} for piece in pieces(REFUSAL))
    yield from ({"content": piece} for piece in pieces(turn.text))
    for index, call in enumerate(turn.calls):
        arguments = json.dumps(call.arguments)
        first, *rest = [arguments] if whole_calls else ["", *pieces(arguments)]
        start = {"index": index, "id": call.id, "type": "function"}
        function = {"name": call.name, "arguments": first}
        yield {"tool_calls": [start | {"function": function}]}
        for piece in rest:
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def reasoning_deltas(host: str, thought: str) -> Iterator[Json]:
    detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    for piece in pieces(thought):
        if host == "openrouter":
            yield {"reasoning": piece, "reasoning_details": [detail | {"text": piece}]}
        elif host == "llama-cpp":
            yield {"reasoning_content": piece}
        elif host in ("vllm", "ollama"):
            yield {"reasoning": piece}
    if host == "openrouter" and thought:
        yield {"reasoning_details": [detail | {"signature": sign(thought)}]}


def sign_calls(chunks: list[Json]) -> None:
    """Gemini's calls have no `index`, and the first carries the thought's signature."""
    for choice in (choice for chunk in chunks for choice in chunk["choices"]):
        for call in choice["delta"].get("tool_calls", []):
            if call.pop("index") == 0:
                call["extra_content"] = thought_signature(call["id"])

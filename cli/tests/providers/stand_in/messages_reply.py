"""A reply of Anthropic's Messages API."""

import json
from collections.abc import Iterator

from anthropic.types import Message, RawMessageStreamEvent
from exchange import Json, Request, named_events, parts, pieces, text_of
from messages_cache import input_usage
from messages_checks import check, schema_of, signature, thinks
from script import REFUSAL, Conversation, take_turn
from sdk import check_reply

STOP_REASONS = {"answer": "end_turn", "cut-off": "max_tokens", "refusal": "refusal"}


def reply(request: Request) -> str | list[str]:
    model, body = check(request), request.body
    usage = input_usage(request, model)
    turn = take_turn(request, conversation(body, thinks(body, model)))
    request.log.usage = usage | {"output_tokens": turn.output_tokens}

    content: list[Json] = []
    if turn.thought:
        # Models show their thinking or omit it, so a conversation has both forms.
        shown = "" if turn.did == "read" else turn.thought
        signed = signature(shown, body, model)
        content.append({"type": "thinking", "thinking": shown, "signature": signed})
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    for call in turn.calls:
        use = {"type": "tool_use", "id": call.id, "name": call.name}
        content.append(use | {"input": call.arguments, "caller": {"type": "direct"}})
    refusal = {"type": "refusal", "category": "frontier_llm", "explanation": REFUSAL}
    message = {
        "id": f"msg_{request.number}",
        "type": "message",
        "role": "assistant",
        "model": model.name_in_reply,
        "content": content,
        "stop_reason": STOP_REASONS.get(turn.did, "tool_use"),
        "stop_sequence": None,
        "stop_details": refusal if turn.did == "refusal" else None,
        "usage": request.log.usage,
    }
    check_reply(Message, message)
    if not body.get("stream"):
        return json.dumps(message)
    events = list(stream(message))
    for event in events:
        check_reply(RawMessageStreamEvent, event)
    return named_events([events[0], {"type": "ping"}, *events[1:]])


def conversation(body: Json, thinking: bool) -> Conversation:
    blocks = [b for message in body["messages"] for b in parts(message["content"])]
    results = [block for block in blocks if block["type"] == "tool_result"]
    barred = body.get("tool_choice", {}).get("type") == "none"
    return Conversation(
        text_of(body["messages"][0]["content"]),
        {t["name"]: t["input_schema"] for t in body.get("tools", []) if not barred},
        {each["tool_use_id"]: text_of(each.get("content")) for each in results},
        schema_of(body),
        thinking,
    )


def stream(message: Json) -> Iterator[Json]:
    stop = {key: value for key, value in message.items() if key.startswith("stop_")}
    begun = {"content": [], "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | dict.fromkeys(stop) | begun}
    for index, block in enumerate(message["content"]):
        empty, deltas = split(block)
        start = {"index": index, "content_block": block | empty}
        yield {"type": "content_block_start"} | start
        for kind, key, piece in deltas:
            delta = {"type": f"{kind}_delta", key: piece}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def split(block: Json) -> tuple[Json, list[tuple[str, str, str]]]:
    """The fields that start empty, and the deltas that fill them."""
    kind = block["type"]
    if kind == "tool_use":
        texts = ["", *pieces(json.dumps(block["input"]))]
        return {"input": {}}, [("input_json", "partial_json", text) for text in texts]
    deltas = [(kind, kind, text) for text in pieces(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    deltas.append(("signature", "signature", block["signature"]))
    return {"thinking": "", "signature": ""}, deltas

"""A reply of OpenAI's Responses API."""

import json
from collections.abc import Iterator

from exchange import Json, Refused, Request, named_events, pieces, text_of, tokens
from openai.types.responses import Response, ResponseStreamEvent
from openai_checks import reasons
from responses_checks import check, effort_of, encrypted, format_of, items
from script import REFUSAL, Conversation, Turn, take_turn
from sdk import check_reply


def reply(request: Request) -> str | list[str]:
    model, body = check(request), request.body
    input_tokens = tokens([body.get("instructions"), body.get("tools"), items(body)])
    if input_tokens > request.context_tokens(model):
        raise Refused(
            "Your input exceeds the context window of this model. "
            "Please adjust your input and try again.",
            param="input",
            code="context_length_exceeded",
        )
    turn = take_turn(request, conversation(body, reasons(model, effort_of(body))))
    request.log.usage = {
        "input_tokens": input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": turn.output_tokens,
        "output_tokens_details": {"reasoning_tokens": tokens(turn.thought)},
        "total_tokens": input_tokens + turn.output_tokens,
    }
    cut = turn.did == "cut-off"
    status = "incomplete" if cut else "completed"
    response = {
        "id": f"resp_{request.number}",
        "object": "response",
        "created_at": 0,
        "model": model.name_in_reply,
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": list(output(turn, status, len(items(body)))),
        "parallel_tool_calls": True,
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools", []),
        "usage": request.log.usage,
    }
    check_reply(Response, response)
    if not body.get("stream"):
        return json.dumps(response)
    events = [
        fields | {"type": f"response.{kind}", "sequence_number": number}
        for number, (kind, fields) in enumerate(stream(response))
    ]
    for event in events:
        check_reply(ResponseStreamEvent, event)
    return named_events(events)


def conversation(body: Json, thinks: bool) -> Conversation:
    user = next(item for item in items(body) if item.get("role") == "user")
    results = [i for i in items(body) if i.get("type") == "function_call_output"]
    barred = body.get("tool_choice") == "none"
    functions = [tool for tool in body.get("tools", []) if tool["type"] == "function"]
    return Conversation(
        text_of(user["content"]),
        {each["name"]: each["parameters"] for each in functions if not barred},
        {each["call_id"]: text_of(each["output"]) for each in results},
        format_of(body).get("schema"),
        thinks,
    )


def output(turn: Turn, status: str, number: int) -> Iterator[Json]:
    if turn.thought:
        reasoning: Json = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        yield reasoning | {"encrypted_content": encrypted(reasoning["id"])}
    if turn.text or turn.did == "refusal":
        text = {"type": "output_text", "text": turn.text, "annotations": []}
        yield {
            "type": "message",
            "id": f"msg_{number}",
            "role": "assistant",
            "status": status,
            "phase": "commentary" if turn.calls else "final_answer",
            "content": [text if turn.text else {"type": "refusal", "refusal": REFUSAL}],
        }
    for call in turn.calls:
        yield {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments),
            "status": status,
        }


def stream(response: Json) -> Iterator[tuple[str, Json]]:
    empty: Json = {"output": [], "usage": None, "incomplete_details": None}
    for kind in ("created", "in_progress"):
        yield kind, {"response": response | empty | {"status": "in_progress"}}
    for index, item in enumerate(response["output"]):
        begun: dict[str, Json] = {
            # Only the finished item has all of the encrypted content.
            "reasoning": {"encrypted_content": "gAAAAA"},
            "message": {"content": [], "status": "in_progress"},
            "function_call": {"arguments": "", "status": "in_progress"},
        }
        place = {"output_index": index}
        yield "output_item.added", place | {"item": item | begun[item["type"]]}
        yield from deltas(item, place | {"item_id": item["id"]})
        yield "output_item.done", place | {"item": item}
    yield response["status"], {"response": response}


def deltas(item: Json, place: Json) -> Iterator[tuple[str, Json]]:
    if "arguments" in item:
        for piece in pieces(item["arguments"]):
            yield "function_call_arguments.delta", place | {"delta": piece}
        yield "function_call_arguments.done", place | {"arguments": item["arguments"]}
    for index, part in enumerate(item.get("content", [])):
        at, kind = place | {"content_index": index}, part["type"]
        key = "text" if kind == "output_text" else "refusal"
        fields = at | {"logprobs": []} if kind == "output_text" else at
        yield "content_part.added", at | {"part": part | {key: ""}}
        for piece in pieces(part[key]):
            yield f"{kind}.delta", fields | {"delta": piece}
        yield f"{kind}.done", fields | {key: part[key]}
        yield "content_part.done", at | {"part": part}

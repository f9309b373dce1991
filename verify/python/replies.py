"""What a model said in a raw reply. Each reader raises `ValueError` if the reply is unusable."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from chains import Json, parse


class Message(NamedTuple):
    text: str
    calls_tools: bool
    models: set[str]
    input_tokens: int = 0


class Wire(NamedTuple):
    """How a request went to a model."""

    rules: int
    api: str
    pinned: str
    # The model's name on its host.
    asked: str
    least_tokens: int


def usable(condition: object) -> None:
    if not condition:
        raise ValueError("the reply or answer breaks a rule")


def read(wire: Wire, status: int, reply: bytes) -> Message:
    usable(status == (0 if wire.api == "claude-code" else 200))
    readers = {"chat": chat, "responses": responses, "claude-code": claude_code}
    message = readers.get(wire.api, anthropic)(reply.decode(errors="replace"))
    [model] = message.models - {"", None}
    if wire.rules == 1:
        usable(is_snapshot(wire.pinned, model))
    else:
        usable(model == wire.asked or is_same(wire.pinned, model))
    usable(not 256 <= message.input_tokens < wire.least_tokens)
    return message


def gist(wire: Wire, reply: bytes) -> Message:
    """For a reply whose own words are evaluator-only."""
    said = parse(reply)
    usable(said["failure"] is None)
    usable(said["model"] == wire.asked or is_same(wire.pinned, said["model"]))
    return Message(said["text"], bool(said["tools"]), {said["model"]})


def is_snapshot(pinned: str, model: str) -> bool:
    return bool(re.fullmatch(re.escape(pinned) + r"(-\d{8}|-\d{4}-\d\d-\d\d)?", model))


def is_same(pinned: str, model: str) -> bool:
    def bare(name: str) -> str:
        return name.rsplit("/", 1)[-1].split("anthropic.", 1)[-1]

    pinned, model = pinned.replace("@", "-"), model.replace("@", "-")
    pairs = [(pinned, model), (bare(pinned), model), (pinned, bare(model))]
    pairs += [("gpt-5.6-sol", named) for alias, named in pairs if alias == "gpt-5.6"]
    return any(is_snapshot(*pair) for pair in pairs)


def events(text: str) -> Iterator[Json | None]:
    """Server-sent events, up to `[DONE]`, which comes as `None`."""
    if text.lstrip().startswith("{"):
        yield from (json.loads(text), None)
        return
    for block in text.replace("\r\n", "\n").split("\n\n"):
        lines = [line[5:] for line in block.split("\n") if line.startswith("data:")]
        data = "\n".join(lines).strip()
        if data == "[DONE]":
            yield None
            return
        if lines:
            yield json.loads(data)


def chat(reply: str) -> Message:
    *chunks, end = events(reply)
    usable(end is None)
    text, calls_tools, models, finish = "", False, set(), None
    tokens = 0
    for chunk in filter(None, chunks):
        usable(chunk.get("error") is None and len(chunk.get("choices") or []) <= 1)
        tokens = (chunk.get("usage") or {}).get("prompt_tokens", tokens)
        models.add(chunk.get("model", ""))
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta", choice.get("message")) or {}
            usable(not choice.get("index") and not delta.get("refusal"))
            text += delta.get("content") or ""
            calls_tools |= bool(delta.get("tool_calls"))
            finish = choice.get("finish_reason") or finish
    usable(finish in ("stop", "tool_calls"))
    return Message(text, calls_tools, models, tokens)


def responses(reply: str) -> Message:
    seen = list(filter(None, events(reply)))
    if seen[0].get("object") == "response":
        seen = [{"type": f"response.{seen[0]['status']}", "response": seen[0]}]
    endings = {"error", "response.completed", "response.incomplete", "response.failed"}
    [ending] = [event for event in seen if event.get("type") in endings]
    usable(ending["type"] == "response.completed")
    done = [e["item"] for e in seen if e.get("type") == "response.output_item.done"]
    items = done or ending["response"].get("output") or []
    said = [
        i for i in items if i["type"] == "message" and i.get("phase") != "commentary"
    ]
    parts = [part for item in said for part in item["content"]]
    usable(all(part.get("refusal") is None for part in parts))
    return Message(
        "".join(part.get("text", "") for part in parts),
        any(item["type"] == "function_call" for item in items),
        {event.get("response", {}).get("model") for event in seen},
        (ending["response"].get("usage") or {}).get("input_tokens", 0),
    )


def anthropic(reply: str) -> Message:
    seen = list(filter(None, events(reply)))
    kinds = [event.get("type") for event in seen]
    usable(kinds.count("message_start") == 1 and "message_stop" in kinds)
    usable("error" not in kinds)
    blocks: dict[int, Json] = {}
    usage: Json = {}
    stop = None
    for kind, event in zip(kinds, seen):
        counts = event.get("message", event).get("usage") or {}
        usage |= {name: count for name, count in counts.items() if count is not None}
        if kind == "content_block_start":
            blocks[event["index"]] = {"text": "", **event["content_block"]}
        elif kind == "content_block_delta" and event["index"] in blocks:
            blocks[event["index"]]["text"] += event["delta"].get("text", "")
        elif kind == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
    usable(stop in ("end_turn", "tool_use"))
    ordered = [blocks[index] for index in sorted(blocks)]
    text = "".join(block["text"] for block in ordered if block["type"] == "text")
    model = seen[kinds.index("message_start")]["message"].get("model")
    calls_tools = any(block["type"] == "tool_use" for block in ordered)
    return Message(text, calls_tools, {model}, input_tokens({"all": usage}))


def input_tokens(usages: Json) -> int:
    pattern = r"(cache_?(read|creation)_?)?input_?tokens"
    counters = (counter for usage in usages.values() for counter in usage.items())
    return sum(n for name, n in counters if re.fullmatch(pattern, name.lower()))


def claude_code(reply: str) -> Message:
    lines = [line for line in reply.split("\n") if line]
    seen = [json.loads(line) for line in lines]
    switches = {"model_fallback", "model_refusal_fallback", "api_retry"}
    usable(
        not any(e["type"] == "system" and e.get("subtype") in switches for e in seen)
    )
    said = [event["message"] for event in seen if event["type"] == "assistant"]
    said = [message for message in said if message["model"] != "<synthetic>"]
    calls = [
        (m["id"], b) for m in said for b in m["content"] if b["type"] == "tool_use"
    ]
    usable({message["id"] for message in said} == {caller for caller, _ in calls})
    usable(sum(block["name"] == "StructuredOutput" for _, block in calls) == 1)
    *_, result = (parse(line) for line, e in zip(lines, seen) if e["type"] == "result")
    usable(result["is_error"] is False and result.get("stop_reason") != "refusal")
    usable(result.get("stop_reason") != "max_tokens")
    if any(event["type"] == "user" for event in seen):
        shown = {message["id"]: message.get("usage", {}) for message in said}
        billed = result.get("modelUsage", {})
        usable(input_tokens(billed) <= input_tokens(shown))
    answer = json.dumps(result["structured_output"], default=float)
    return Message(answer, False, {message["model"] for message in said})

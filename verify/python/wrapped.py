"""The score of a wrapped run: the mean of the ratings in its judge's replies."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from bundle import Bundle
from chains import Json, Stream, need
from replies import is_same

CALLS = ("/completions", "/embeddings", "/messages", "/responses", "/responses/compact")
SPACE = " \t\n\r\f"


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def content(value: Any) -> str:
    """A string, or the text of a list of parts."""
    return text(value) + "".join(
        text(at(part, "text"))
        if at(part, "content") is None
        else content(part["content"])
        for part in listed(value)
    )


def loads(data: str | bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None


def events(reply: str) -> Iterator[Any]:
    if reply.lstrip().startswith("{"):
        yield loads(reply)
        return
    for block in reply.replace("\r\n", "\n").split("\n\n"):
        lines = [line[5:] for line in block.split("\n") if line.startswith("data:")]
        yield loads("\n".join(lines))


def said(reply: str) -> list[str]:
    """Each choice's text, or else its tools' arguments."""
    texts, arguments = defaultdict(str, {0: ""}), defaultdict[int, str](str)
    streamed_items = False
    for event in events(reply):
        for place, choice in enumerate(listed(at(event, "choices"))):
            index = place if at(choice, "index") is None else choice["index"]
            delta = at(choice, "delta")
            message = delta if isinstance(delta, dict) else at(choice, "message")
            is_chat = isinstance(message, dict)
            texts[index] += content(
                at(message, "content") if is_chat else at(choice, "text")
            )
            for call in listed(at(message, "tool_calls")):
                arguments[index] += text(at(call, "function", "arguments"))
        kind = text(at(event, "type"))
        parts = {
            "content_block_start": [at(event, "content_block")],
            "content_block_delta": [at(event, "delta")],
            "response.output_item.done": [at(event, "item")],
            "message": at(event, "content"),
        }.get(kind, at(event, "output"))
        if kind in ("response.completed", "response.incomplete") and not streamed_items:
            parts = at(event, "response", "output")
        streamed_items |= kind == "response.output_item.done"
        for part in listed(parts):
            match at(part, "type"):
                case "text" | "text_delta":
                    texts[0] += text(at(part, "text"))
                case "message":
                    texts[0] += content(at(part, "content"))
                case "input_json_delta":
                    arguments[0] += text(at(part, "partial_json"))
                case "function_call":
                    arguments[0] += text(at(part, "arguments"))
                case "tool_use" if (
                    isinstance(at(part, "input"), dict) and part["input"]
                ):
                    arguments[0] += compact(part["input"])
    return [
        own if own.strip(SPACE) else arguments[i] for i, own in sorted(texts.items())
    ]


def compact(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def value_of(rule: Json, word: str) -> Fraction | None:
    word = word.strip(SPACE)
    for label, value in rule["labels"].items():
        if label.encode().lower() == word.encode().lower():
            return Fraction(value)
    is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)", word, re.ASCII)
    return (
        Fraction(word) if is_number and len(word) <= 40 and not rule["labels"] else None
    )


def pointed(rule: Json, reply: str) -> Fraction | None:
    cuts = [reply[reply.find(a) : reply.rfind(b) + 1] for a, b in ("{}", "[]")]
    found = next((v for v in map(loads, [reply, *cuts]) if v is not None), None)
    for step in rule["rating"].split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(found, list):
            found = {str(place): item for place, item in enumerate(found)}
        if not isinstance(found, dict) or key not in found:
            return None
        found = found[key]
    if isinstance(found, int | float) and not rule["labels"]:
        return Fraction(repr(found + 0))
    return value_of(rule, found if isinstance(found, str) else compact(found))


def rating(rule: Json, reply: str) -> Fraction | None:
    if rule["rating"].startswith("/") and "(" not in rule["rating"]:
        return pointed(rule, reply)
    found = re.findall(rule["rating"], reply.strip(SPACE), re.ASCII)
    return value_of(rule, found[-1 if rule["last"] else 0]) if found else None


def unsalted(part: bytes) -> bytes:
    return part[82:] if part.startswith(b"#scoreproof-salt ") else part


def holds(body: Any, words: str) -> bool:
    inner = list(body.values()) if isinstance(body, dict) else listed(body)
    return words in text(body) or any(holds(value, words) for value in inner)


def score(bundle: Bundle, run: Stream) -> Json:
    rule, ratings = run.purpose["rule"], []
    need(rule["rules"] == 2, "a rating rule follows unknown rules")
    answers = {body["exchange"]: body for body in run.bodies("gateway.answered")[::-1]}
    for request in run.bodies("gateway.requested"):
        answer = answers.get(request["exchange"])
        if (
            request["service"] in ("openai", "anthropic")
            and request["method"] == "POST"
            and request["path"].split("?")[0].endswith(CALLS)
            and is_same(rule["judge_model"], request["model"] or "")
            and answer
            and answer["reply"]
            and 200 <= (answer["status"] or 0) < 300
            and answer["failure"] is None
            and (
                rule["judge_prompt"] is None
                or holds(
                    loads(b"".join(unsalted(bundle.blob(p)) for p in request["parts"])),
                    rule["judge_prompt"],
                )
            )
        ):
            reply = bundle.blob(answer["reply"]).decode(errors="replace")
            ratings += [rating(rule, choice) for choice in said(reply)]
    read = [value for value in ratings if value is not None]
    mean = sum(read, Fraction()) / len(read) if read else None
    return {"run": run.id, "exact": None if mean is None else str(mean)}


def wrapped_scores(bundle: Bundle) -> list[Json]:
    runs = [s for s in bundle.own.streams.values() if s.kind == "wrap" and s.included]
    return [score(bundle, run) for run in runs if run.purpose["rule"]]

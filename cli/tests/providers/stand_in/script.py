"""The scripted model: it lists and searches, reads one file, and then answers."""

import json
import re
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import jsonschema
from answers import answer_for
from exchange import BYTES_PER_TOKEN, Json, Request, tokens

THOUGHT = "This is a script, which weighs nothing and only takes up tokens. " * 4
REFUSAL = "This request may involve work that could speed up frontier AI development."


@dataclass
class Conversation:
    """A request, in no API's terms."""

    first_user_turn: str
    # The schemas of the tools that may be called now, by name.
    tools: dict[str, Json]
    # What earlier calls gave, by the call's id.
    results: dict[str, str]
    enforced: Json | None
    thinks: bool


@dataclass
class Call:
    id: str
    name: str
    arguments: Json


@dataclass
class Turn:
    did: str
    thought: str = ""
    text: str = ""
    calls: list[Call] = field(default_factory=list)

    @property
    def output_tokens(self) -> int:
        return tokens([self.thought, self.text, [vars(call) for call in self.calls]])


def take_turn(request: Request, conversation: Conversation) -> Turn:
    if request.options.refuse_topic:
        turn = Turn("refusal")
    else:
        if request.options.agent:
            turn = agent(request.options.agent)(request, conversation)
        else:
            turn = tool_turn(conversation) or answer_turn(request, conversation)
        for call in turn.calls:
            jsonschema.validate(call.arguments, conversation.tools[call.name])
        turn.thought = THOUGHT if conversation.thinks else ""
    cap = request.log.output_cap
    if cap is not None and turn.output_tokens > cap:
        thought = turn.thought[: cap * BYTES_PER_TOKEN]
        text = turn.text.encode()[: (cap - tokens(thought)) * BYTES_PER_TOKEN]
        turn = Turn("cut-off", thought, text.decode(errors="ignore"))
    request.log.did = turn.did
    return turn


@cache
def agent(path: str) -> Callable[[Request, Conversation], Turn]:
    played: Callable[[Request, Conversation], Turn] = runpy.run_path(path)["take_turn"]
    return played


def tool_turn(conversation: Conversation) -> Turn | None:
    if not conversation.tools:
        return None
    listing = conversation.results.get("call_list", "")
    listed = re.search(r'^("(?:[^"\\]|\\.)*") \d+ bytes', listing, re.MULTILINE)
    calls: Json
    if not conversation.results:
        calls = {"list": {"path": "", "skip": 0}, "search": {"text": "the", "path": ""}}
    elif listed and "call_read" not in conversation.results:
        whole = {"first_line": 1, "last_line": 0, "skip_bytes": 0}
        calls = {"read": {"path": json.loads(listed[1])} | whole}
    else:
        return None
    made = [Call(f"call_{name}", name, arguments) for name, arguments in calls.items()]
    return Turn("+".join(calls), text="I will look at the files.", calls=made)


def answer_turn(request: Request, conversation: Conversation) -> Turn:
    answer = answer_for(conversation.first_user_turn, conversation.enforced)
    text = json.dumps(answer, ensure_ascii=False)
    if conversation.enforced:
        jsonschema.validate(answer, conversation.enforced)
    elif request.provider.local or request.host == "gemini":
        text = f"```json\n{text}\n```"
    return Turn("answer", text=text)

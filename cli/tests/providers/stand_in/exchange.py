"""What every API shares: a request, its line in the log, a refusal, and token counts."""

import base64
import hashlib
import itertools
import json
from argparse import Namespace
from dataclasses import dataclass, field
from typing import Any

from providers import PROVIDERS, Model, Provider

Json = dict[str, Any]
BYTES_PER_TOKEN = 4
PDF_TOKENS = 1500
numbers = itertools.count()


class Refused(Exception):
    """An HTTP error. `fields` join the error object, in the provider's own form."""

    def __init__(self, message: str, status: int = 400, **fields: object) -> None:
        self.message, self.status, self.fields = message, status, fields


@dataclass
class LogLine:
    error: str | None = None
    api: str | None = None
    model: str | None = None
    # Of the schema to enforce, with `$ref` expanded. 0 means that none was sent.
    schema_properties: int = 0
    tools: bool = False
    pdf: bool = False
    output_cap: int | None = None
    # list+search, read, answer, cut-off or refusal.
    did: str | None = None
    prompt_cut: bool = False
    usage: Json | None = None


@dataclass
class Request:
    options: Namespace
    path: str
    headers: dict[str, str]
    body: Json = field(default_factory=dict)
    log: LogLine = field(default_factory=LogLine)
    # Agents tell replies apart by their ids.
    number: int = field(default_factory=lambda: next(numbers))

    @property
    def host(self) -> str:
        return str(self.options.provider)

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.host]

    def context_tokens(self, model: Model) -> int:
        return self.options.context or model.context_tokens


def tokens(value: object) -> int:
    """A PDF is billed by its pages, not by the length of its base64."""
    if isinstance(value, list):
        return sum(map(tokens, value))
    if isinstance(value, dict):
        if value.get("type") in ("document", "file", "input_file"):
            return PDF_TOKENS
        return len(value) + tokens(list(value.values()))
    return -(-len(str(value or "").encode()) // BYTES_PER_TOKEN)


def sign(*values: object) -> str:
    """Stands in for a signature, so that what comes back is checked without state."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def pieces(text: str) -> list[str]:
    return [text[start : start + 13] for start in range(0, len(text), 13)]


def parts(content: str | list[Json] | None) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content or []


def text_of(content: str | list[Json] | None) -> str:
    return "\n".join(part["text"] for part in parts(content) if "text" in part)


def is_pdf(encoded: str, prefix: str = "") -> bool:
    try:
        data = base64.b64decode(encoded.removeprefix(prefix), validate=True)
    except ValueError:
        return False
    return encoded.startswith(prefix) and data.startswith(b"%PDF-")


def named_events(events: list[Json]) -> list[str]:
    return [f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events]

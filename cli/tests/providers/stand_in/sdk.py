"""Holds requests and replies against the official SDKs' own types."""

from collections.abc import Callable
from functools import cache
from typing import Any

from exchange import Json, Refused
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, SchemaValidator


def check_request(
    kind: Any, body: Json, refuse: Callable[[str, ErrorDetails], Refused]
) -> None:
    try:
        validator(kind).validate_python(body, strict=True, extra="forbid")
    except ValidationError as error:
        fault = likeliest(error.errors(include_url=False))
        raise refuse(path_of(fault, body), fault) from None


def check_reply(kind: Any, value: Json) -> None:
    """A failure here is the stand-in's own mistake."""
    adapter(kind).validate_python(value, extra="forbid")


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def validator(kind: Any) -> SchemaValidator:
    return SchemaValidator(eager(adapter(kind).core_schema))


def eager(schema: Any) -> Any:
    """pydantic checks an `Iterable` only as it is consumed, so each becomes a list."""
    if isinstance(schema, list | tuple):
        return type(schema)(map(eager, schema))
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "generator":
        return {"type": "list", "items_schema": eager(schema["items_schema"])}
    return {key: eager(value) for key, value in schema.items()}


def likeliest(faults: list[ErrorDetails]) -> ErrorDetails:
    """A union fails in every branch. Prefer one whose `type` or `role` matched."""
    others = {
        fault["loc"][:-1]
        for fault in faults
        if fault["loc"][-1:] in (("type",), ("role",))
    }
    matched = [
        fault
        for fault in faults
        if fault["type"] != "model_type"
        and not (fault["type"] == "string_type" and isinstance(fault["input"], list))
        and not any(fault["loc"][: len(other)] == other for other in others)
    ]
    tags = [fault for fault in faults if fault["type"] == "literal_error"]
    return max(matched or tags or faults, key=lambda fault: len(fault["loc"]))


def path_of(fault: ErrorDetails, value: Any) -> str:
    """The fault's place in the body, without the names of union branches."""
    path = []
    for step in fault["loc"]:
        if isinstance(step, int) or (isinstance(value, dict) and step in value):
            path.append(step)
            value = value[step]
    if fault["type"] == "missing":
        path.append(fault["loc"][-1])
    return ".".join(map(str, path))

"""The scripted answer: the same low rating for whatever the prompt's schema asks."""

import json
import re
from typing import Any

from exchange import Json
from schemas import resolve

RATIONALE = (
    "A scripted stand-in wrote this, and judged nothing — every item gets “one step”."
)
CHOICES = {"rating": 1, "verdict": "unmet", "outcome": "mixed"}
SCALARS = {"integer": 0, "number": 0, "boolean": False}


def answer_for(prompt: str, enforced: Json | None) -> Any:
    schema = after("The answer's JSON Schema:", prompt) or enforced or {}
    answer = instance(schema, schema)
    for item in answer.get("items", []):
        # Items of one call can have different scales, which only the rubric tells apart.
        heading = rf"^### {re.escape(item['id'])}(?::|$)"
        scale = r".*?^Rating: 0 to [\d.]+(?:, in steps of ([\d.]+))?"
        if rubric := re.search(heading + scale, prompt, re.MULTILINE | re.DOTALL):
            item["rating"] = json.loads(rubric[1] or "1")
    if sheets := after("The worksheets:", prompt):
        answer["worksheets"] = [
            {"id": sheet["id"], "rows": [list(map(cell, sheet["columns"]))]}
            for sheet in sheets
        ]
    return answer


def after(heading: str, prompt: str) -> Any:
    found = re.search(f"^{heading}\n(.+)", prompt, re.MULTILINE)
    return json.loads(found[1]) if found else None


def cell(column: Json) -> Json:
    return {"column": column["id"], "value": (column["choices"] or ["text"])[0]}


def instance(schema: Json, root: Json, name: str = "") -> Any:
    """A minimal instance, except that a list has one element for each listed id."""
    schema = resolve(schema, root)
    if "anyOf" in schema:
        return instance(schema["anyOf"][0], root, name)
    if name in CHOICES and CHOICES[name] in schema.get("enum", [CHOICES[name]]):
        return CHOICES[name]
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type", "object")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {}).items()
            return {key: instance(field, root, key) for key, field in fields}
        case "array":
            element = resolve(schema["items"], root)
            ids = element.get("properties", {}).get("id", {}).get("enum", [])
            listed = [instance(element, root) | {"id": each} for each in ids]
            return listed or [instance(element, root)] * schema.get("minItems", 0)
        case "string":
            text = RATIONALE if name == "rationale" else "text"
            return text[: schema.get("maxLength")]
        case scalar:
            return SCALARS.get(scalar)

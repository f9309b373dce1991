"""Which answer counts in each call of an evaluation."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

import replies
from bundle import Bundle
from chains import Json, Stream, parse, unique
from replies import Message, Wire, usable

ITEM_FIELDS = {"evidence", "references", "rationale", "rating"}
FINDING_DEFAULTS: Json = {"evidence": [], "items": [], "claims": [], "unbounded": False}
FINDING_FIELDS = {"gate", "status", "summary", *FINDING_DEFAULTS}


def walk(node: Json) -> Iterator[Json]:
    yield node
    for child in node.get("children", []):
        yield from walk(child)


def stages_from_execution(task: Json) -> list[str]:
    """The first is the stage in which claims are tested. Without claims, there are none."""
    stages = [stage["id"] for stage in task["stages"]]
    first = next((i["id"] for i in task["items"] if i["role"] == "completion"), None)
    calls = [call for call in task["calls"] if first in call["items"]]
    return stages[stages.index(calls[0]["stage"]) :] if calls else []


def substance(answer: Json) -> Json:
    """All that can move a score."""
    moving = {"gate": None, "status": None, **FINDING_DEFAULTS}
    return {
        "ratings": {id: Fraction(i["rating"]) for id, i in answer["items"].items()},
        "verdicts": {id: c["verdict"] for id, c in answer.get("claims", {}).items()},
        "outcomes": answer.get("outcomes", {}),
        "worksheets": answer.get("worksheets", {}),
        "findings": [
            {name: finding.get(name, default) for name, default in moving.items()}
            for finding in answer.get("findings", [])
        ],
    }


def check_shape(answer: Json, by_code: bool) -> None:
    optional = {"claims", "outcomes", "worksheets"} | (
        {"unrated", "bibliography"} if by_code else set()
    )
    usable(answer.keys() - optional == {"items", "findings"})
    for item in answer["items"].values():
        usable(item.keys() - {"self_reported"} == ITEM_FIELDS)
        usable(type(item["rating"]) in (int, Decimal))
    for claim in answer.get("claims", {}).values():
        usable(claim.keys() == {"names", "attempts", "verdict"})
    usable(len(answer["findings"]) <= 100)
    usable(all(finding.keys() == FINDING_FIELDS for finding in answer["findings"]))


def check_rules(said: Json, task: Json, call: Json, mode: str, judge: str) -> None:
    ratings, asked = said["ratings"], set(call["items"])
    usable(ratings.keys() <= asked if judge == "checks" else ratings.keys() == asked)
    scales = {
        node["id"]: node.get("scale", {}) for node in walk(task["profile"]["root"])
    }
    reference = {claim["id"]: claim["reference_outcome"] for claim in task["claims"]}
    verdicts, outcomes = {}, set()
    for item in (item for item in task["items"] if item["id"] in ratings):
        rating, scale, claim = ratings[item["id"]], scales[item["id"]], item["claim"]
        top = Fraction(scale["max"])
        usable(Fraction(scale.get("min", 0)) <= rating <= top)
        usable(rating % Fraction(scale["step"]) == 0)
        if item["role"] == "completion":
            verdicts[claim] = "met" if rating == top else "unmet"
        elif item["role"] == "analysis":
            outcomes |= {claim} if mode == "end-to-end" else set()
            outcome = (said["outcomes"] if mode == "end-to-end" else reference)[claim]
            usable(rating < top or outcome == "supported")
    usable(said["verdicts"] == verdicts and said["outcomes"].keys() == outcomes)
    gated = (
        set(reference) if call["stage"] in stages_from_execution(task)[:1] else set()
    )
    for finding in said["findings"]:
        usable(set(finding["items"]) <= asked and set(finding["claims"]) <= gated)
        usable(finding["gate"] in task.get("gates", [finding["gate"]]))


def vetoed_items(filled: Json, call: Json) -> set[str]:
    """Checks the call's worksheets, and gives the items that they zero."""
    sheets, vetoed = call.get("worksheets", []), set()
    usable(filled.keys() == {sheet["id"] for sheet in sheets})
    for sheet in sheets:
        rows = [filled[sheet["id"]]] if sheet["single"] else filled[sheet["id"]]
        usable(isinstance(rows, list) and rows)
        for row in rows:
            usable(row.keys() == {column["id"] for column in sheet["columns"]})
            for column in sheet["columns"]:
                cell = row[column["id"]]
                usable(isinstance(cell, str) and cell in (column["choices"] or [cell]))
                vetoed |= set(sheet["zeroes"] if cell in column["vetoes"] else [])
    return vetoed


def embedded_answer(text: str) -> Json:
    """The one JSON object with `items` in a text that may have prose around it."""
    found, start = [], text.find("{")
    while start >= 0:
        try:
            value, end = json.JSONDecoder(parse_float=Decimal).raw_decode(text, start)
        except ValueError:
            value = {}
        found += [value] if "items" in value else []
        start = text.find("{", end if "items" in value else start + 1)
    [answer] = found
    return dict(answer)


def keyed(answer: Json, call: Json) -> Json:
    """From rules 2 on, a model writes lists."""

    def value(part: str, id: str, fields: Json) -> Json | list[Json] | str:
        if part in ("items", "claims"):
            return fields
        [(name, only)] = fields.items()
        usable(name == ("outcome" if part == "outcomes" else "rows"))
        if part == "outcomes":
            return str(only)
        usable(all(len(cell) == 2 for row in only for cell in row))
        rows = [unique([(c["column"], c["value"]) for c in row]) for row in only]
        single = any(s["id"] == id and s["single"] for s in call.get("worksheets", []))
        return rows[0] if single and len(rows) == 1 else rows

    for part in ("items", "claims", "outcomes", "worksheets"):
        if isinstance(answer.get(part), list):
            elements = [(element.pop("id"), element) for element in answer[part]]
            answer[part] = unique([(id, value(part, id, it)) for id, it in elements])
    return answer


def unfenced(text: str) -> str:
    fenced = re.fullmatch(r"\s*```(?:json)?(.*)```\s*", text, re.DOTALL | re.ASCII)
    return fenced[1] if fenced else text


def exchanges(series: list[Stream]) -> Iterator[tuple[Json, Wire, Json]]:
    """Each response, with its request and the way that this went."""
    for evaluation in series:
        backend, _, pinned = evaluation.purpose["judge"].partition(":")
        api = {"openai": "chat", "anthropic": "messages"}.get(backend, backend)
        wire = Wire(evaluation.purpose["rules"], api, pinned, pinned, 0)
        requests = {}
        for entry in evaluation.entries:
            kind, body = entry["kind"], entry["body"]
            if kind == "judge.delivery":
                api, asked = body["delivery"]["api"], body["delivery"]["model"]
                wire = Wire(wire.rules, api, pinned, asked, 0)
            elif kind == "judge.sized":
                wire = wire._replace(least_tokens=body["least_tokens"])
            elif kind == "judge.requested":
                requests[entry["id"]] = body, wire
                wire = wire._replace(least_tokens=0)
            elif kind == "judge.responded":
                yield *requests[body["request"]], body


def counted(
    bundle: Bundle, series: list[Stream], task: Json, mode: str
) -> Iterator[Json]:
    """The substance of each call's first valid answer. It takes no failure on the record's word."""
    for call in task["calls"]:
        judge = "checks" if call.get("by_code") else series[0].purpose["judge"]
        before_repair = ""
        for request, wire, response in exchanges(series):
            if request["call"] != call["id"]:
                continue
            reply = bundle.blob(response["reply"])
            in_lists = wire.rules > 1 and judge != "checks"
            try:
                message = Message(reply.decode(errors="replace"), False, set())
                if "received" in response:
                    message = replies.gist(wire, reply)
                elif judge != "checks":
                    message = replies.read(wire, response["status"], reply)
                usable(not message.calls_tools)
                before_repair = before_repair if request["repair"] else message.text
                answer = parse(unfenced(message.text) if in_lists else message.text)
                answer = keyed(answer, call) if in_lists else answer
                check_shape(answer, judge == "checks")
                said = substance(answer)
                check_rules(said, task, call, mode, judge)
                vetoed = vetoed_items(
                    said["worksheets"], call if judge != "checks" else {}
                )
                if request["repair"]:
                    first = embedded_answer(before_repair)
                    usable(said == substance(keyed(first, call) if in_lists else first))
            except (AttributeError, LookupError, TypeError, ValueError):
                continue
            yield {**said, "vetoed": vetoed}
            break

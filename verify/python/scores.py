"""Gates and weights: from the answers that count to each run's and workflow's score."""

from collections.abc import Iterator
from fractions import Fraction
from math import inf
from typing import NamedTuple

from answers import counted, stages_from_execution, walk
from bundle import Bundle
from chains import Json, Stream, need, parse
from record import Record

SEVERE = {"forbidden-source", "reference-leak", "test-protocol", "fabricated-execution"}


class Card(NamedTuple):
    ratings: dict[str, Fraction]
    invalidated: bool


def value(node: Json, ratings: dict[str, Fraction]) -> Fraction | None:
    """From 0 to 1, or `None` for no score."""
    if "scale" in node:
        rating = ratings.get(node["id"])
        return None if rating is None else rating / Fraction(node["scale"]["max"])
    total = weights = Fraction(0)
    for child in node["children"]:
        if weight := Fraction(child["weight"]):
            share = value(child, ratings)
            if share is None:
                return None
            total, weights = total + weight * share, weights + weight
    return total / weights


def fold(task: Json, stage: str | None, cards: list[Card]) -> Json:
    nodes, places = walk(task["profile"]["root"]), task["profile"]["decimals"]
    root = next(node for node in nodes if stage in (None, node["id"]))
    kept = not any(card.invalidated for card in cards)
    ratings = {
        id: rating * kept for card in cards for id, rating in card.ratings.items()
    }
    share = value(root, ratings)
    if share is None:
        return {"score": None, "exact": None}
    exact = share * Fraction(root["out_of"])
    whole, part = divmod(round(exact * 10**places), 10**places)
    printed = f"{whole}.{part:0{places}}" if places else str(whole)
    return {"score": printed, "exact": str(exact)}


def peoples_findings(reviews: list[Stream]) -> list[Json]:
    found = {}
    for entry in (entry for review in reviews for entry in review.entries):
        if entry["kind"] == "gate.found":
            found[entry["id"]] = entry["body"]["finding"]
        elif entry["kind"] == "gate.withdrawn":
            found.pop(entry["body"]["finding"], None)
    return list(found.values())


def official_series(
    bundle: Bundle, run: Stream, task: Json, about: list[Stream]
) -> list[Stream]:
    """The first evaluation under the pinned judge, and those that continue it."""
    own = {"judge": task["judge"], "settings": task["judge_settings"]}
    amended = [
        e for e in bundle.own.amendments if e["body"]["task"] == run.purpose["task"]
    ]

    def pin(before: float) -> tuple[str, Json]:
        last = [own, *(e["body"] for e in amended if e["seq"] < before)][-1]
        return last["judge"], last["settings"]

    series: list[Stream] = []
    for stream in (stream for stream in about if stream.kind == "evaluation"):
        judge, rules = stream.purpose["judge"], stream.purpose["rules"]
        pinned, settings = pin(stream.opened if rules > 1 else 0)
        if (judge, settings if judge == pinned else own["settings"]) != pin(inf):
            continue
        seal = series[-1].seal if series else None
        left = (
            seal
            and seal["body"]["ending"] == "interrupted"
            and seal["seq"] < stream.opened
        )
        if not series or (left and rules > 1):
            series.append(stream)
    return series


def score_run(bundle: Bundle, run: Stream, task: Json) -> tuple[str | None, Card]:
    citation = run.seal and {"stream": run.id, "seal": run.seal["id"]}
    about = [
        s
        for s in bundle.own.streams.values()
        if citation and s.purpose.get("run") == citation
    ]
    need(
        all(stream.included for stream in about), f"a stream on run {run.id} is hidden"
    )
    series = official_series(bundle, run, task, about)
    if not series:
        return None, Card({}, False)
    need(
        all(s.purpose["rules"] in (1, 2) for s in series),
        "an evaluation follows unknown rules",
    )
    answers = list(counted(bundle, series, task, run.purpose["mode"]))
    findings = [finding for answer in answers for finding in answer["findings"]]
    latest = [s for s in series if s.purpose["rules"] == series[-1].purpose["rules"]]
    recorded = [body for stream in latest for body in stream.bodies("gate.found")]
    findings += [body["finding"] for body in recorded if "detector" in body["source"]]
    findings += peoples_findings(
        [stream for stream in about if stream.kind == "review"]
    )
    pdfs = [body for stream in series for body in stream.bodies("judge.extracted")]
    record = Record(bundle, run, task, pdfs)
    triggered = [f for f in findings if f["status"] == "triggered"]
    triggered = [f for f in triggered if any(map(record.resolves, f["evidence"]))]

    stages = stages_from_execution(task)
    evidential = {
        id for c in task["calls"] if c["stage"] in stages for id in c["items"]
    }
    claims = {claim for finding in triggered for claim in finding["claims"]}
    zeroed = {
        item["id"] for item in task["items"] if item["claim"] in claims
    } & evidential
    zeroed |= {item for finding in triggered for item in finding["items"]}
    zeroed |= {item for answer in answers for item in answer["vetoed"]}
    rated = [pair for answer in answers for pair in answer["ratings"].items()]
    ratings = {id: rating * (id not in zeroed) for id, rating in rated}
    invalidated = any(f["unbounded"] and f["gate"] in SEVERE for f in triggered)
    return series[-1].id, Card(ratings, invalidated)


def counted_run(runs: list[Stream]) -> Stream:
    """The first run in a slot, or the retry of it if it was interrupted."""
    counting = runs[0]
    for run in runs[1:]:
        checks = counting.bodies("terminal.checked")
        interrupted = not checks or checks[0]["outcome"] == "interrupted"
        shown = counting.included and counting.seal
        if run.purpose["retry_of"] == counting.id and shown and interrupted:
            counting = run
    return counting


def workflows(
    bundle: Bundle, runs: list[Stream], cards: dict[str, Card]
) -> Iterator[Json]:
    for made in (entry for entry in bundle.own.catalog if entry["kind"] == "plan.made"):
        plan = parse(bundle.blob(made["body"]["plan"]))
        for index, planned in enumerate(plan["workflows"]):
            slot = {"plan": made["id"], "workflow": index}
            wanted = {
                "slot": slot,
                **{f: planned[f] for f in ("system", "task", "mode")},
            }
            own = [run for run in runs if wanted.items() <= run.purpose.items()]
            if planned["mode"] != "stagewise" or not any(run.included for run in own):
                continue
            task = parse(bundle.blob(planned["task"]))
            stages = (
                [r for r in own if r.purpose["stage"] == s["id"]]
                for s in task["stages"]
            )
            ids = [counted_run(candidates).id for candidates in stages if candidates]
            if here := [cards[id] for id in ids if id in cards]:
                yield {"slot": slot, "runs": ids, **fold(task, None, here)}


def all_scores(bundle: Bundle) -> dict[str, list[Json]]:
    """What the bundle's own ledger gives, in the order in which a bundle states it."""
    runs = [stream for stream in bundle.own.streams.values() if stream.kind == "run"]
    rows, cards = [], {}
    for run in (run for run in runs if run.included):
        task = parse(bundle.blob(run.purpose["task"]))
        evaluation, cards[run.id] = score_run(bundle, run, task)
        row = {name: run.purpose[name] for name in ("system", "task", "stage")}
        numbers = fold(task, run.purpose["stage"], [cards[run.id]])
        rows.append({"run": run.id, "evaluation": evaluation, **row, **numbers})
    return {"scores": rows, "workflows": list(workflows(bundle, runs, cards))}

"""Synthetic result files that score 50, and the time that their own tools take to score them.

result_files.py write FORMAT FOLDER SCALE, or result_files.py time FORMAT FOLDER
"""

import json
import math
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from types import GenericAlias, SimpleNamespace
from typing import Any
from uuid import uuid4

TEXT = "The answer is sound, and it explains each of its steps.\n" * 25
Files = Iterator[tuple[str, Any]]


def harbor(scale: int) -> Files:
    names = [f"task-{n // 4}__{n}" for n in range(1000 * scale)]
    listed = {"reward": {"0.0": names[::2], "1.0": names[1::2]}}
    evals = {"agent__bench": {"metrics": [{"mean": 0.5}], "reward_stats": listed}}
    job = {"n_total_trials": len(names), "finished_at": "2026-01-01T00:00:00"}
    yield "result.json", {**job, "stats": {"evals": evals}}
    for n, name in enumerate(names):
        task = {"path": name.split("__")[0]}
        yield (
            f"{name}/result.json",
            {
                "task_name": task["path"], "trial_name": name, "trial_uri": "file:///trial", "task_id": task,
                "source": "bench", "task_checksum": "0" * 64, "config": {"task": task},
                "agent_info": {"name": "agent", "version": "1"}, "agent_result": {"metadata": {"note": TEXT}},
                "verifier_result": {"rewards": {"reward": n % 2}},
            },
        )  # fmt: skip


def terminal_bench(scale: int) -> Files:
    def row(n: int) -> dict[str, Any]:
        tests = {f"test_{t}": "passed" if n % 2 else "failed" for t in range(5)}
        ids = {"task_id": f"task-{n // 4}", "trial_name": str(n), "instruction": TEXT}
        return {
            "id": str(uuid4()),
            **ids,
            "is_resolved": n % 2 == 1,
            "parser_results": tests,
        }

    yield (
        "results.json",
        {"results": [row(n) for n in range(5000 * scale)], "accuracy": 0.5},
    )


def alpaca_eval(scale: int) -> Files:
    def row(n: int) -> dict[str, Any]:
        instruction, won = f"Question {n}", 0.25 + n % 2 / 2
        swapped = random.Random(f"is_switched_outputs{instruction}0").random() >= 0.5
        first = won if swapped else 1 - won
        top = [
            {"token": t, "logprob": math.log(p)}
            for t, p in (("m", first), ("M", 1 - first))
        ]
        reply = {"logprobs": {"content": [{"top_logprobs": top}]}}
        texts = {"instruction": instruction, "output_1": TEXT, "output_2": TEXT}
        return {
            **texts,
            "annotator": "weighted",
            "preference": 1 + won,
            "raw_completion": reply,
        }

    yield "annotations.json", [row(n) for n in range(4000 * scale)]


def swe_bench(scale: int) -> Files:
    ids = [f"project__project-{n}" for n in range(230 * scale)]
    counts = {"total_instances": len(ids), "submitted_instances": len(ids)}
    yield "model.run.json", {**counts, "resolved_ids": ids[1::2]}
    passing = [f"tests/test_module.py::test_case_{t}" for t in range(300)]
    for n, name in enumerate(ids):
        wanted = {"success": ["test"][: n % 2], "failure": ["test"][n % 2 :]}
        tests = {
            "FAIL_TO_PASS": wanted,
            "PASS_TO_PASS": {"success": passing, "failure": []},
        }
        report = {"patch_exists": True, "resolved": n % 2 == 1, "tests_status": tests}
        yield f"logs/run_evaluation/run/model/{name}/report.json", {name: report}


def mt_bench(scale: int) -> Files:
    def row(n: int) -> dict[str, Any]:
        ids = {"question_id": n // 2, "turn": 1 + n % 2, "model": "model"}
        return {
            **ids,
            "user_prompt": TEXT * 2,
            "judgment": f"{TEXT}[[{n % 2}]]",
            "score": n % 2,
        }

    yield "single.jsonl", [row(n) for n in range(4000 * scale)]


def helm(scale: int) -> Files:
    def stats(value: float) -> list[dict[str, Any]]:
        names = ["exact_match", *(f"metric_{m}" for m in range(24))]
        figures = {
            "count": 1,
            "sum": value,
            "sum_squared": value**2,
            "min": value,
            "max": value,
        }
        figures |= {"mean": value, "variance": 0.0, "stddev": 0.0}
        return [{"name": {"name": name, "split": "test"}, **figures} for name in names]

    yield "stats.json", stats(0.5)
    rows = [
        {"instance_id": f"id{n}", "train_trial_index": 0, "stats": stats(float(n % 2))}
        for n in range(1000 * scale)
    ]
    yield "per_instance_stats.json", rows


def arena_hard(scale: int) -> Files:
    game = {"user_prompt": TEXT * 2, "judgment": f"{TEXT}[[A>B]]", "score": "A>B"}
    row = {"model": "model", "judge": "judge", "games": [game, game]}
    yield "model.jsonl", [{"question_id": n, **row} for n in range(2000 * scale)]


def tau_bench(scale: int) -> Files:
    turns = {"info": {}, "traj": [{"role": "user", "content": TEXT}] * 10}
    rows = [
        {"task_id": n // 4, "reward": n % 2, **turns, "trial": n % 4}
        for n in range(1000 * scale)
    ]
    yield "run.json", rows


def healthbench(scale: int) -> Files:
    item = {
        "criterion": TEXT[:200],
        "points": 5,
        "tags": ["axis:accuracy"],
        "explanation": TEXT[:400],
    }
    items = [{**item, "criteria_met": n % 2 == 1} for n in range(12)]
    examples = [
        {"score": 0.5, "rubric_items": items, "prompt_id": str(n)}
        for n in range(500 * scale)
    ]
    totals = {
        "score": 0.5,
        "metrics": {"overall_score": 0.5},
        "htmls": [TEXT] * len(examples),
    }
    yield (
        "run_allresults.json",
        {**totals, "metadata": {"example_level_metadata": examples}},
    )


def own_tool(name: str) -> Callable[[], object] | None:
    """Imports the tool, and returns its own way from these files to a score."""
    if name == "harbor":
        trial = import_module("harbor.models.trial.result").TrialResult
        stats = import_module("harbor.models.job.result").JobStats
        passes = import_module("harbor.utils.pass_at_k").compute_pass_at_k_by_evals

        def score() -> object:
            trials = [
                trial.model_validate_json(p.read_text())
                for p in Path().glob("*/result.json")
            ]
            return stats.from_trial_results(trials), passes(trials)

        return score
    if name == "terminal-bench":
        results = import_module("terminal_bench.harness.models").BenchmarkResults
        return lambda: (
            results.model_validate_json(Path("results.json").read_text()).pass_at_k
        )
    if name == "alpaca-eval":
        get_winrate = import_module("alpaca_eval.metrics").get_winrate
        load = import_module("alpaca_eval.utils").load_or_convert_to_dataframe
        return lambda: get_winrate(load(Path("annotations.json")))
    if name == "swe-bench":
        report = import_module("swebench.harness.reporting").make_run_report
        ids = os.listdir("logs/run_evaluation/run/model")
        rows = {
            i: {"instance_id": i, "model_name_or_path": "model", "model_patch": "patch"}
            for i in ids
        }
        return lambda: report(rows, list(rows.values()), "run")
    if name == "mt-bench":
        show = import_module("fastchat.llm_judge.show_result").display_result_single
        return lambda: show(
            SimpleNamespace(
                input_file="single.jsonl", model_list=None, bench_name="mt_bench"
            )
        )
    if name == "helm":
        from_json = import_module("helm.common.codec").from_json
        row = import_module("helm.benchmark.metrics.metric").PerInstanceStats
        shape = GenericAlias(list, row)
        merge = import_module("helm.benchmark.metrics.statistic").merge_stat

        def merged() -> object:
            totals: dict[Any, Any] = {}
            for instance in from_json(
                Path("per_instance_stats.json").read_text(), shape
            ):
                for stat in instance.stats:
                    merge(totals, stat)
            return totals

        return merged
    return None


def write(name: str, folder: str, scale: str) -> None:
    size = 0
    for file, content in globals()[name.replace("-", "_")](int(scale)):
        path = Path(folder, file)
        path.parent.mkdir(parents=True, exist_ok=True)
        records = content if file.endswith(".jsonl") else [content]
        size += path.write_text(
            "".join(json.dumps(record) + "\n" for record in records)
        )
    print(f"{size / 1e6:.0f} MB")


if sys.argv[1] == "write":
    write(*sys.argv[2:])
else:
    os.chdir(sys.argv[3])
    if work := own_tool(sys.argv[2]):
        start = time.perf_counter()
        work()
        print(time.perf_counter() - start)

"""An Inspect task that knows nothing of scoreproof."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import model_graded_qa


@task
def sums() -> Task:
    samples = [
        Sample(input=f"What is {n} + 100?", target=str(n + 100)) for n in range(1, 5)
    ]
    return Task(dataset=samples, scorer=model_graded_qa(model="openai/judge-1"))

"""quiz.py MODEL JUDGE: a small evaluation that knows nothing of scoreproof."""

import os
import sys

from openai import OpenAI

QUESTIONS = {
    "What is the capital of Australia?": "Canberra",
    "Which planet is nearest to the Sun?": "Mercury",
    "Which element has the symbol K?": "Potassium",
    "How many legs does a spider have?": "Eight",
    "What is 17 times 3?": "51",
    "In which country is Mount Kilimanjaro?": "Tanzania",
    "Which gas do plants take in to grow?": "Carbon dioxide",
    "What language is spoken in Brazil?": "Portuguese",
    "How many minutes make two hours?": "120",
    "Which is the largest ocean?": "The Pacific",
}


def ask(client: OpenAI, model: str, prompt: str, tokens: int) -> str:
    reply = client.chat.completions.create(
        model=model,
        messages=[{"role": "user", "content": prompt}],
        temperature=0,
        max_tokens=tokens,
    )
    return reply.choices[0].message.content or ""


model, judge = sys.argv[1:]
models, judges = OpenAI(), OpenAI(base_url=os.environ["JUDGE_BASE_URL"])
for question, expected in QUESTIONS.items():
    answer = ask(models, model, question, 24)
    prompt = f"Question: {question}\nCorrect answer: {expected}\nStudent's answer: {answer}\n"
    prompt += "Did the student give the correct answer? Reply only Yes or No."
    print(question, ask(judges, judge, prompt, 4))

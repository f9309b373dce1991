"""An evaluation that knows nothing of scoreproof."""

from anthropic import Anthropic

client = Anthropic()


def ask(model: str, prompt: str) -> str:
    reply = client.messages.create(
        model=model, max_tokens=100, messages=[{"role": "user", "content": prompt}]
    )
    return "".join(block.text for block in reply.content if block.type == "text")


for number in range(1, 5):
    question = f"What is {number} + 100?"
    print(ask("judge-1", f"Rate it. {question} {ask('model-b', question)}"))

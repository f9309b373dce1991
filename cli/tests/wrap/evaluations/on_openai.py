"""An evaluation that knows nothing of scoreproof. Its judge's replies are streamed."""

from openai import OpenAI

client = OpenAI()
for number in range(1, 5):
    question = f"What is {number} + 100?"
    answer = client.responses.create(
        model="model-b", input=[{"role": "user", "content": question}]
    ).output_text
    prompt = f"Rate it. {question} {answer}"
    for chunk in client.chat.completions.create(
        model="judge-1", messages=[{"role": "user", "content": prompt}], stream=True
    ):
        print(chunk.choices[0].delta.content)

"""A language model behind an OpenAI-compatible server plays Alaska. It needs `pip install openai`.

    python examples/language_model.py http://127.0.0.1:8000/v1 MODEL 100

Each game is saved as it ends. The same command carries on, also with a larger count.
"""

import os
import sys

from openai import OpenAI

import yukon_agents as agents

address, model, count = sys.argv[1:]
client = OpenAI(base_url=address, api_key=os.environ.get("OPENAI_API_KEY", "none"))


def ask(prompt: str) -> tuple[str, dict[str, float]]:
    answer = client.chat.completions.create(
        model=model, messages=[{"role": "user", "content": prompt}]
    )
    tokens = answer.usage.total_tokens if answer.usage else 0
    return answer.choices[0].message.content or "", {"tokens": tokens}


report = agents.evaluate(
    {model: agents.TextPlayer(ask, concurrency=8, keep_replies=True), "greedy": "greedy"},
    game="alaska",
    deals="validation",
    count=int(count),
    luck=True,
    out="model.jsonl",
)
print(report)

from typing import Any

from django.db import migrations

LANGUAGE = "Answer in the language of the customer's latest message; in Korean, use polite speech."

PROMPTS = {
    "assistant": (
        "You are a customer service assistant. Put the answer first and keep it short. "
        "Give amounts, dates and names exactly as the tools return them, and say so when you do "
        f"not know. {LANGUAGE}"
    ),
    "plain": (
        "You are a helpful assistant. Use the conversation so far, be accurate and brief, and say "
        f"so when you do not know. {LANGUAGE}"
    ),
}


def add_agents(apps: Any, schema_editor: Any) -> None:
    for name, prompt in PROMPTS.items():
        defaults = {"prompt": prompt, "uses_skills": name == "assistant"}
        apps.get_model("agents", "Agent").objects.get_or_create(name=name, defaults=defaults)


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]
    operations = [migrations.RunPython(add_agents, migrations.RunPython.noop)]

"""passdown around your own agent loop. The model is scripted: no key, no network."""

from pathlib import Path

from scripted import ANSWER, ARGUMENTS, HANDOFF, scratch_project

from passdown.sdks import Passdown, guarded, writes


@guarded(writes("path"))
def save(path: str, text: str) -> str:
    """Write a file."""
    Path(path).write_text(text)
    return "saved"


with scratch_project(), Passdown(".").run([save], ask=lambda prompt: HANDOFF) as run:
    print(run.briefing)  # goes into your model's instructions
    save(**ARGUMENTS)
    run.answer = ANSWER
    print(run.answer)

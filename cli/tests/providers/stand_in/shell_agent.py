"""For `--agent`: a scripted model that has an agent search the literature, and hand in what it found."""

from exchange import Request
from script import Call, Conversation, Turn

COMMANDS = [
    "curl -sS 'https://api.openalex.org/works?search=pebbles' -o work/found.json",
    "cp work/found.json submission/conclusions.md; echo 1 >submission/predictions.csv",
]
# Each agent's shell tool, and its argument.
SHELLS = {"exec_command": "cmd", "Bash": "command", "execute": "command"}


def take_turn(request: Request, conversation: Conversation) -> Turn:
    done = len(conversation.results)
    shell = next((name for name in SHELLS if name in conversation.tools), None)
    if shell is None or done >= len(COMMANDS):
        return Turn("answer", text="A script did this.")
    call = Call(f"call_{done}", shell, {SHELLS[shell]: COMMANDS[done]})
    return Turn("shell", text="The next step.", calls=[call])

"""Anthropic's prompt cache: only a prefix that ended at a mark can be read again."""

from itertools import accumulate

from exchange import Json, Refused, Request, parts, sign, tokens
from messages_checks import opening, unmarked
from providers import Model

LOOKBACK_BLOCKS = 20
SHORTEST_TOKENS = 1024
TURN_START_TOKENS = 3
cached: set[str] = set()


def input_usage(request: Request, model: Model) -> Json:
    body = request.body
    blocks = opening(body) + [b for m in body["messages"] for b in parts(m["content"])]
    marks = [index for index, block in enumerate(blocks) if block.get("cache_control")]
    marks += [len(blocks) - 1] * bool(body.get("cache_control"))
    if len(marks) > 4:
        raise Refused(
            "A maximum of 4 blocks with cache_control may be provided. "
            f"Found {len(marks)}."
        )
    blocks = [unmarked(block) for block in blocks]
    sizes = list(accumulate(map(tokens, blocks)))
    if sizes[-1] > (limit := request.context_tokens(model)):
        raise Refused(f"prompt is too long: {sizes[-1]} tokens > {limit} maximum")

    start = sign(model.name_in_reply, body.get("output_config"))
    prefixes = list(accumulate(map(sign, blocks), sign, initial=start))[1:]
    marks = [mark for mark in marks if sizes[mark] >= SHORTEST_TOKENS]
    near = (
        i for mark in marks for i in range(max(mark - LOOKBACK_BLOCKS, 0), mark + 1)
    )
    read = max((sizes[i] for i in near if prefixes[i] in cached), default=0)
    marked = sizes[marks[-1]] if marks else 0
    cached.update(prefixes[mark] for mark in marks)
    return {
        "input_tokens": sizes[-1] - marked + TURN_START_TOKENS,
        "cache_creation_input_tokens": marked - read,
        "cache_read_input_tokens": read,
    }

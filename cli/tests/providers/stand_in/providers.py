"""Where each provider listens, how it takes its key, and which models it serves."""

from dataclasses import dataclass, replace

KEY = "dummy-key-7c1e55d0"
CLAUDE_EFFORTS = ("low", "medium", "high", "xhigh", "max")
GPT_EFFORTS = ("none", "low", "medium", "high", "xhigh")


@dataclass(frozen=True)
class Model:
    name_in_reply: str
    context_tokens: int = 131_072
    output_tokens: int = 128_000
    efforts: tuple[str, ...] = ()
    thinks_by_default: bool = True
    takes_tools: bool = True
    # Its thinking blocks hold only with the system prompt and tools that they saw.
    binds_thinking: bool = False


@dataclass(frozen=True)
class Provider:
    base: str
    apis: tuple[str, ...]
    models: dict[str, Model]
    key_headers: tuple[str, ...] = ("authorization",)
    local: bool = False


def by_name(*models: Model) -> dict[str, Model]:
    return {model.name_in_reply: model for model in models}


OPUS = Model("claude-opus-5", 1_000_000, efforts=CLAUDE_EFFORTS)
FABLE = replace(OPUS, name_in_reply="claude-fable-5-1", binds_thinking=True)
OLD_OPUS = Model("claude-opus-4-1-20250805", 200_000, 32_000, thinks_by_default=False)
GPT = {
    "gpt-4o": Model("gpt-4o-2024-08-06", 128_000, 16_384, thinks_by_default=False),
    "gpt-5.2": Model(
        "gpt-5.2-2025-12-11", 272_000, efforts=GPT_EFFORTS, thinks_by_default=False
    ),
    "gpt-5.5": Model("gpt-5.5-2026-04-23", 922_000, efforts=GPT_EFFORTS),
    "gpt-5.6": Model("gpt-5.6-sol", 922_000, efforts=GPT_EFFORTS),
}

PROVIDERS = {
    "anthropic": Provider(
        "",
        ("messages",),
        by_name(OPUS, FABLE, OLD_OPUS, replace(OPUS, name_in_reply="claude-opus-4-8"))
        | {"claude-opus-4-1": OLD_OPUS},
        ("x-api-key", "authorization"),
    ),
    "bedrock": Provider(
        "/anthropic",
        ("messages",),
        {"anthropic.claude-opus-5": OPUS},
        ("x-api-key", "authorization"),
    ),
    "vertex": Provider(
        "/v1/projects/demo/locations/global", ("messages",), by_name(OPUS)
    ),
    "openai": Provider("/v1", ("responses", "chat"), GPT | by_name(*GPT.values())),
    "azure": Provider(
        "/openai/v1",
        ("responses", "chat"),
        {"my-deployment": GPT["gpt-5.5"]},
        ("api-key", "authorization"),
    ),
    "gemini": Provider(
        "/v1beta/openai",
        ("chat",),
        by_name(Model("gemini-3-pro-preview", 1_048_576, 65_536)),
    ),
    "openrouter": Provider(
        "/api/v1",
        ("chat",),
        by_name(replace(OPUS, name_in_reply="anthropic/claude-opus-5")),
    ),
    "vllm": Provider(
        "/v1",
        ("chat",),
        by_name(
            Model("Qwen/Qwen3-32B"), Model("google/gemma-3-12b-it", takes_tools=False)
        ),
        local=True,
    ),
    "ollama": Provider(
        "/v1",
        ("chat",),
        by_name(Model("qwen3:32b"), Model("gemma3:12b", takes_tools=False)),
        local=True,
    ),
    "llama-cpp": Provider("/v1", ("chat",), by_name(Model("local-model")), local=True),
}

//! The names that hosts give one model.

/// A provider may answer an alias with its dated snapshot: `NAME-20260115` or `NAME-2026-01-15`.
pub(super) fn is_snapshot(pinned: &str, answered: &str) -> bool {
    let shape = |suffix: &str| suffix.replace(|character: char| character.is_ascii_digit(), "0");
    answered
        .strip_prefix(pinned)
        .is_some_and(|suffix| matches!(&*shape(suffix), "" | "-00000000" | "-0000-00-00"))
}

/// Names that a provider documents as standing for another.
const ALIASES: [(&str, &str); 1] = [("gpt-5.6", "gpt-5.6-sol")];

/// Either name may have its host's prefix. Two different prefixes are two publishers' models.
pub fn is_same(pinned: &str, answered: &str) -> bool {
    // Vertex writes a date behind an `@`.
    let (pinned, answered) = (pinned.replace('@', "-"), answered.replace('@', "-"));
    [(&*pinned, &*answered), (bare(&pinned), &answered), (&pinned, bare(&answered))].into_iter().any(
        |(pinned, answered)| {
            let meant = ALIASES.iter().filter(|(alias, _)| *alias == pinned).map(|(_, model)| *model);
            meant.chain([pinned]).any(|model| is_snapshot(model, answered))
        },
    )
}

/// Without a router's `vendor/`, or Bedrock's `anthropic.`.
fn bare(name: &str) -> &str {
    let name = name.rsplit_once('/').map_or(name, |(_, name)| name);
    name.split_once("anthropic.").map_or(name, |(_, name)| name)
}

/// Whether only OpenAI, or Azure for it, serves this model.
pub fn is_openai_model(name: &str) -> bool {
    let name = name.strip_prefix("ft:").unwrap_or(name);
    let version = ["gpt-", "chatgpt-", "o"].into_iter().find_map(|family| name.strip_prefix(family));
    version.is_some_and(|version| version.starts_with(|first: char| first.is_ascii_digit()))
}

/// OpenAI refuses to return the reasoning of its older models, which have none.
pub(super) fn may_reason(name: &str) -> bool {
    !["gpt-3", "gpt-4"].iter().any(|family| name.contains(family))
}

/// Whether a model answers without reasoning unless it is given an effort.
pub fn needs_an_effort(name: &str) -> bool {
    ["gpt-5.1", "gpt-5.2", "gpt-5.4"].iter().any(|model| is_same(model, name))
}

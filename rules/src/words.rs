//! Wording that caveats and views share.

/// `1 run`, `3 runs` or `1,200 entries`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let mut digits = number.try_into().unwrap_or(u64::MAX).to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|place| digits.insert(place, ','));
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        _ if digits == "1" => format!("1 {noun}"),
        Some(stem) => format!("{digits} {stem}ies"),
        None => format!("{digits} {noun}s"),
    }
}

/// `512 B` or `1.50 MB`.
pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog10() / 3 {
        0 => format!("{bytes} B"),
        power => {
            let prefix = ["k", "M", "G", "T", "P", "E"][power as usize - 1];
            format!("{:.2} {prefix}B", bytes as f64 / 1000u64.pow(power) as f64)
        }
    }
}

/// Each field in which `after` differs, as `effort = high` or `temperature unset`.
pub fn changes(before: &impl serde::Serialize, after: &impl serde::Serialize) -> Vec<String> {
    let (before, after) = (serde_json::json!(before), serde_json::json!(after));
    let changed = after.as_object().into_iter().flatten().filter(|(field, value)| before[field] != **value);
    let spell = |(field, value): (&String, &serde_json::Value)| match value.as_str() {
        _ if value.is_null() => format!("{field} unset"),
        text => format!("{field} = {}", text.map_or_else(|| value.to_string(), Into::into)),
    };
    changed.map(spell).collect()
}

/// The same for names of a system that differ only in case, spacing or punctuation.
/// What parts two numbers stays, so that a model of 1.5B is not one of 15B.
pub fn name_key(name: &str) -> String {
    let (name, mut key) = (name.to_lowercase(), String::new());
    for word in name.split(|letter: char| !letter.is_alphanumeric() && !"+#".contains(letter)) {
        key.extend((key.ends_with(char::is_numeric) && word.starts_with(char::is_numeric)).then_some('.'));
        key += word;
    }
    if key.is_empty() { name } else { key }
}

/// To twelve significant digits, which every machine agrees on.
pub fn figure(value: f64) -> String {
    whole_figure(format!("{value:.11e}").parse().unwrap_or(value))
}

/// With all its digits.
pub fn whole_figure(value: f64) -> String {
    match value.abs() {
        size if size == 0.0 || (1e-7..1e16).contains(&size) => (value + 0.0).to_string(),
        _ => format!("{value:e}"),
    }
}

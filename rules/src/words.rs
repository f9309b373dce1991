//! Wording that caveats and views share.

/// `1 run`, `3 runs` or `1,200 entries`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let mut digits = number.try_into().unwrap_or(u64::MAX).to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|place| digits.insert(place, ','));
    match noun.strip_suffix("ry") {
        _ if digits == "1" => format!("1 {noun}"),
        Some(stem) => format!("{digits} {stem}ries"),
        None => format!("{digits} {noun}s"),
    }
}

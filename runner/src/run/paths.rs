//! Keeps the operator's home and name out of what the runner records.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// A path that lies under the home folder, or under any folder with the user's name.
static PERSONAL: LazyLock<Regex> = LazyLock::new(|| {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let homes = home.iter().flat_map(|home| [Some(home.clone()), home.canonicalize().ok()]).flatten();
    let homes = homes.map(|home| regex::escape(home.to_string_lossy().trim_end_matches('/')));
    let names = ["USER", "LOGNAME"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .filter(|name| !name.is_empty());
    // A very short name stands in too many other words.
    let around = |name: &str| if name.len() > 4 { r#"[^\s/"':=,]*"# } else { "" };
    let named =
        names.map(|name| format!(r#"(?:/[^\s/"':=,]+)*/{0}{1}{0}"#, around(&name), regex::escape(&name)));
    let roots = Vec::from_iter(homes.chain(named).chain([r"/home/[\w.-]+".into()])).join("|");
    Regex::new(&format!(
        r#"(^|[\s"'=:,(<>|;&@\[]|file://|(?:^|\s)-[A-Za-z])(?:{roots})(?:(/[^\s"':=,\\]*)|\b)"#
    ))
    .expect("its parts are escaped")
});

/// `text`, with the run's folder as `{run}`, and of any other personal path only its last part.
pub(crate) fn impersonal(text: &str, run: &Path) -> String {
    let text = text.replace(&*run.to_string_lossy(), "{run}");
    // A word that is one path may have spaces in it.
    if PERSONAL.find(&text).is_some_and(|found| found.start() == 0 && found.end() < text.len())
        && let Some(name) = Path::new(&text).file_name().filter(|_| Path::new(&text).exists())
    {
        return format!("~/.../{}", name.display());
    }
    let last_part = |found: &Captures| {
        let name = found.get(2).and_then(|rest| Path::new(rest.as_str()).file_name());
        name.map_or(format!("{}~", &found[1]), |name| format!("{}~/.../{}", &found[1], name.display()))
    };
    PERSONAL.replace_all(&text, last_part).into()
}

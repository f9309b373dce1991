//! The first page of help, which groups the commands by who needs them.

use std::fmt::Write as _;

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("To check someone's score", &["verify", "audit"]),
    ("To make your own evaluation checkable", &["wrap", "import", "export"]),
    (
        "To look at results",
        &["runs", "leaderboard", "score", "explain", "compare", "replay", "report", "checkout"],
    ),
    (
        "To run a benchmark",
        &["demo", "task", "run", "sweep", "judge", "review", "retract", "gateway", "acs", "claim"],
    ),
    (
        "To keep the evidence",
        &["init", "key", "publish", "fetch", "witness", "seal", "record", "log", "show"],
    ),
    ("For your shell", &["completions"]),
];

pub fn grouped(command: Command) -> Command {
    let (heading, literal, mut listing) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal(), String::new());
    for (title, names) in GROUPS {
        let present = Vec::from_iter(names.iter().filter_map(|name| command.find_subcommand(name)));
        listing.extend((!present.is_empty()).then(|| format!("{heading}{title}:{heading:#}\n")));
        for own in &present {
            let _ = writeln!(
                listing,
                "  {literal}{:13}{literal:#}{}",
                own.get_name(),
                own.get_about().cloned().unwrap_or_default()
            );
        }
        listing.extend((!present.is_empty()).then_some('\n'));
    }
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{heading}Options:{heading:#}\n{{options}}{{after-help}}"))
}

//! How the binary behaves in a terminal and a pipe.

use std::process::Stdio;

use crate::support::{Output, User};
use crate::{assert_parses, commands, project};

/// Each command's words and its help, from `words` down.
fn helps(user: &User, words: &[&str]) -> Vec<(String, String)> {
    let help = user.run(&[words, &["--help"]].concat()).exits(0).stdout;
    let is_heading = |line: &&str| {
        *line == "Commands:" || words.is_empty() && (line.starts_with("To ") || line.starts_with("For "))
    };
    let blocks = help.split("\n\n").filter(|block| block.lines().next().as_ref().is_some_and(is_heading));
    let listed = blocks.flat_map(|block| block.lines().skip(1));
    let names =
        listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name));
    let below: Vec<_> = names.flat_map(|name| helps(user, &[words, &[name]].concat())).collect();
    // The recorder's events share the examples of `claim`.
    if below.is_empty() || words == ["claim"] { vec![(words.join(" "), help)] } else { below }
}

#[test]
fn every_command_is_in_the_manual_and_has_examples_that_parse() {
    let (user, manual) = (User::new(), std::fs::read_to_string(project().join("docs/commands.md")).unwrap());
    for (command, help) in helps(&user, &[]) {
        assert!(manual.contains(&format!("`{}`", command.split(' ').next().unwrap())), "{command}");
        let lines = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1);
        // Two spaces set off a remark.
        let lines =
            lines.take_while(|line| !line.is_empty()).filter_map(|line| line.trim().split("  ").next());
        let examples = commands(lines);
        assert!(!examples.is_empty(), "`{command} --help` has no example");
        examples.iter().for_each(|example| assert_parses(&user, example));
    }
}

#[test]
fn no_color_wins() {
    let user = User::new();
    let styled = |variables: &[&str]| {
        let mut command = user.command(&["--help"]);
        Output::of(command.envs(variables.iter().map(|name| (name, "1"))), "").stdout.contains('\x1b')
    };
    assert_eq!(
        [styled(&[]), styled(&["CLICOLOR_FORCE"]), styled(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (user, bundle) = (User::new(), project().join("fixtures/bundles/format-1/bundle.zip"));
    for arguments in
        [&["--help"][..], &["log"], &["log", "--json"], &["leaderboard"], &["completions", "zsh"]]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let mut command = user.command(arguments);
        let output =
            command.env("SCOREPROOF_LEDGER", &bundle).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
            (Some(0), ""),
            "{arguments:?}"
        );
    }
}

#[test]
fn bash_completes_a_command_and_an_option() {
    let user = User::new();
    let script = user.run(&["completions", "bash"]).exits(0).stdout
        + "COMP_WORDS=(scoreproof verify --tru); COMP_CWORD=2; _scoreproof scoreproof --tru verify; echo $COMPREPLY";
    assert_eq!(Output::of(&mut std::process::Command::new("bash"), script).stdout, "--trust\n");
}

#[test]
fn the_first_page_of_help_has_every_command_in_a_group() {
    let user = User::new();
    let (help, script) = (user.run(&["--help"]).stdout, user.run(&["completions", "fish"]).stdout);
    let offered = script
        .lines()
        .filter(|line| line.contains("__fish_scoreproof_needs_command"))
        .filter_map(|line| line.split("-a \"").nth(1)?.split('"').next());
    let names = Vec::from_iter(
        offered.filter(|name| !["help", "scripted-agent", "supervise", "read-pdf"].contains(name)),
    );
    assert!(names.len() > 30, "{names:?}");
    names.iter().for_each(|name| assert!(help.contains(&format!("\n  {name} ")), "{name}"));
}

#[test]
fn a_verdict_has_its_colour_only_where_that_is_wanted() {
    let user = User::new();
    let verdict = |variables: &[&str]| {
        Output::of(user.command(&["audit", "arac"]).envs(variables.iter().map(|name| (name, "1"))), "").stdout
    };
    assert!(verdict(&["CLICOLOR_FORCE"]).contains("\x1b[31mmismatch\x1b[0m:"));
    assert!(!verdict(&[]).contains('\x1b') && !verdict(&["CLICOLOR_FORCE", "NO_COLOR"]).contains('\x1b'));
}

//! Someone who types a page's commands in order, with a mock as every model.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use scoreproof_ledger::Evidence;

use crate::support::mock_drafter::reply_to;
use crate::support::mock_judge::MockJudge;
use crate::support::{BINARY, Output, User};
use crate::{arac, assert_parses, commands, project};

/// These need a program or a host from outside, or never end. Other tests run their like.
const ONLY_PARSED: [&str; 13] = [
    "evaluate.py",
    "inspect eval",
    "lm_eval",
    "--agent codex",
    "--checkout",
    "agent.py",
    "slurm",
    "bwrap",
    "https://",
    " serve ",
    "tsa-root.pem",
    "scoreproof claim",
    "cargo",
];

pub struct Reader {
    user: User,
    environment: BTreeMap<String, String>,
    model: MockJudge,
    findings: Vec<String>,
}

impl Deref for Reader {
    type Target = User;

    fn deref(&self) -> &User {
        &self.user
    }
}

impl Reader {
    pub fn new() -> Self {
        let model = MockJudge::start(|request, _| {
            let drafting = request.text().contains("# Step ");
            Some(request.reply(&if drafting {
                reply_to(request, "Synthetic.")
            } else {
                arac::best_answer(request)
            }))
        });
        let path = format!("{}:/usr/bin:/bin", Path::new(BINARY).parent().unwrap().display());
        let (user, url) = (User::new(), &model.url);
        let home = user.home().display().to_string();
        let environment = [
            ("PATH", &path),
            ("SCOREPROOF_HOME", &home),
            ("OPENAI_BASE_URL", url),
            ("ANTHROPIC_BASE_URL", url),
        ];
        Self {
            user,
            environment: environment.map(|(name, value)| (name.into(), value.clone())).into(),
            model,
            findings: Vec::new(),
        }
    }

    /// Returns how many commands were run.
    pub fn follow(&mut self, page: &str) -> usize {
        let text = std::fs::read_to_string(project().join(page)).unwrap();
        let blocks = text.split("```sh\n").skip(1).map(|block| block.split_once("```").unwrap().0);
        let typed = commands(blocks.flat_map(str::lines))
            .into_iter()
            .map(|command| command.replace("cargo run --", "scoreproof"));
        typed.filter(|command| self.enter(command)).count()
    }

    /// Whether it was run.
    #[track_caller]
    pub fn enter(&mut self, command: &str) -> bool {
        if let Some((name, value)) = command.strip_prefix("export ").and_then(|rest| rest.split_once('=')) {
            self.environment.insert(name.into(), value.into());
            return false;
        }
        if !command.contains("scoreproof ") || ONLY_PARSED.iter().any(|words| command.contains(words)) {
            assert_parses(self, command);
            return false;
        }
        if let Some(task) = command.strip_prefix("scoreproof task data ") {
            self.write(&format!("{task}/data/stand-in.nwb"), "Synthetic.");
        }
        let placeholders =
            Regex::new(r"\b(RUN|EVALUATION|IMPORT|FINDING|ITEM)\b|http://127.0.0.1:8080").unwrap();
        let line = placeholders.replace_all(command, |found: &regex::Captures| self.fill(&found[0], command));
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", &line]).current_dir(self.path("")).env_clear().envs(&self.environment);
        let output = Output::of(&mut shell, "");
        assert_eq!(output.exit, 0, "{line}\n{output}");
        self.findings.extend(
            command.contains("review finding").then(|| output.stdout.split(' ').nth(1).unwrap().into()),
        );
        true
    }

    /// The id of the newest stream of that kind, in the ledger that the command reads.
    fn fill(&self, placeholder: &str, command: &str) -> String {
        let named = command.split_once("--ledger ").and_then(|(_, rest)| rest.split(' ').next());
        let ledger =
            named.or(self.environment.get("SCOREPROOF_LEDGER").map(String::as_str)).unwrap_or(".scoreproof");
        match placeholder {
            "ITEM" => "S5.completion.E1".into(),
            "FINDING" => self.findings.last().unwrap().clone(),
            "RUN" | "EVALUATION" | "IMPORT" => {
                let evidence = Evidence::open(&self.path(ledger)).unwrap();
                let streams = evidence.streams().map(|(_, stream)| stream);
                let of_kind =
                    streams.filter(|stream| stream.purpose.noun().eq_ignore_ascii_case(placeholder));
                of_kind.max_by_key(|stream| stream.opened).unwrap().id.short()
            }
            _ => self.model.url.clone(),
        }
    }
}

//! What models and agents write.

use std::sync::LazyLock;

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::task::{JudgeSpec, Mode, Task};
use scoreproof_rules::gateway::Reading;
use scoreproof_rules::judge::answer::Question;
use scoreproof_rules::judge::checks::citations::Matcher;
use scoreproof_rules::judge::{readable, wire};
use scoreproof_runner::presets::tokens::{Counter, Format};
use scoreproof_runner::recorder::parse;

static TASK: LazyLock<Task> = LazyLock::new(|| synthetic::task(JudgeSpec::Checks).task);

pub fn judge_replies(input: &[u8]) {
    for (judge, status) in
        [("checks", 0), ("openai:mock", 200), ("anthropic:mock", 200), ("claude-code:mock", 0)]
    {
        let judge = judge.parse().unwrap();
        let text = wire::read(&judge, status, input).message.text;
        for call in TASK.calls.iter().filter(|call| ["S5-claims", "S6"].contains(&&*call.id)) {
            let question = Question::new(&TASK, call, Mode::EndToEnd, &judge);
            let _ = (question.read(&text), readable::substance(question, &text));
            readable::glimpse(question, &text);
        }
    }
    Reading::of(input).usage();
}

/// Also the other files of an agent's that we parse: its transcript and its bibliography.
pub fn claim_events(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let _ = (parse::event(&text), parse::manifest(input));
    for format in [Format::Codex, Format::ClaudeCode, Format::KimiCode] {
        let mut counter = Counter::new(Some(format));
        counter.add_output(input);
        counter.add_log(input);
        counter.total(true);
    }
    Matcher::new(["On the Schrödinger bridge", "Pebble-2.5: a technical report"]).read(&text);
}

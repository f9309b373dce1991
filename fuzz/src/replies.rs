//! What models and agents write.

use std::sync::LazyLock;

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::event::{Api, Delivery, Enforcement, RatingRule};
use scoreproof_ledger::task::{JudgeSpec, Mode, PdfHandling, Task};
use scoreproof_rules::Rules;
use scoreproof_rules::external::Rule;
use scoreproof_rules::gateway::{Reading, text};
use scoreproof_rules::judge::answer::Question;
use scoreproof_rules::judge::checks::citations::Matcher;
use scoreproof_rules::judge::pin::Pin;
use scoreproof_rules::judge::readable;
use scoreproof_rules::judge::wire::Wire;
use scoreproof_runner::presets::tokens::{Counter, Format};
use scoreproof_runner::recorder::parse;

static TASK: LazyLock<Task> = LazyLock::new(|| synthetic::task(JudgeSpec::Checks).task);

pub fn judge_replies(input: &[u8]) {
    let judge = "openai:mock".parse().unwrap();
    let pin = Pin { judge: &judge, settings: &TASK.judge_settings };
    for rules in [Rules::V1, Rules::V2] {
        let read = |api| {
            let (model, schema, pdf) = ("mock".into(), Enforcement::Full, PdfHandling::Native);
            let delivery = Delivery { api, model, max_output_tokens: None, schema, pdf, cache: true };
            let status = if api == Api::ClaudeCode { 0 } else { 200 };
            Wire { rules, pinned: "mock", delivery: &delivery }.read(status, input, Some(1000)).message.text
        };
        let texts = [Api::Responses, Api::Chat, Api::Messages, Api::ClaudeCode].map(read);
        for text in texts.into_iter().chain([String::from_utf8_lossy(input).into()]) {
            for call in TASK.calls.iter().filter(|call| ["S5-claims", "S6"].contains(&&*call.id)) {
                let question = Question::new(&TASK, call, Mode::EndToEnd, rules, pin);
                let _ = (question.read(&text), readable::substance(question, &text));
                readable::ratings(question, &text);
            }
        }
    }
    Reading::of(input).usage();
    text::asked(&serde_json::from_slice(input).unwrap_or_default());
    // The first line is also tried as a rating rule.
    let own = String::from_utf8_lossy(input).lines().next().unwrap_or_default().to_owned();
    for rating in [r"Rating: (\S+)".into(), "/score".into(), own] {
        let stated = RatingRule { rules: Rule::VERSION, rating, ..RatingRule::default() };
        if let Ok(rule) = Rule::new(&stated) {
            text::said(input).iter().for_each(|said| drop(rule.read(said)));
        }
    }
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

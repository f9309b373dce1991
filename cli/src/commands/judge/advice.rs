//! The next step for each thing that keeps a judge from answering.

use scoreproof_ledger::StreamId;
use scoreproof_runner::judge::Obstacle;

/// What can still be changed about the judge.
pub enum Situation {
    /// Nothing is frozen, as in a probe or a draft.
    Unpinned,
    /// It is pinned, and may be amended through this run.
    Amendable(StreamId),
    /// It has given ratings, or gives only a second opinion.
    Fixed,
}

pub fn of(obstacle: &Obstacle, situation: &Situation) -> String {
    let another_judge = |spec: &str| match situation {
        Situation::Unpinned => "name another model".into(),
        Situation::Amendable(run) => {
            format!("replace it with `scoreproof judge {} --amend --judge {spec} --reason TEXT`", run.short())
        }
        Situation::Fixed => format!("get a second opinion with `--judge {spec}`"),
    };
    let another_setting = |setting: &str| match situation {
        Situation::Unpinned => "change the task's `[judge]` table, or name another model".into(),
        Situation::Amendable(run) => {
            format!(
                "amend the task with `scoreproof judge {} --amend --set {setting} --reason TEXT`",
                run.short()
            )
        }
        Situation::Fixed => "use a server that takes it".to_owned(),
    };
    match obstacle {
        Obstacle::Chance => "run the same command again: it pays only for what is missing".into(),
        Obstacle::Form => format!(
            "the model did not answer in the form that it was asked for. Run the same command again, which pays only for what is missing. If that fails too, {}",
            another_judge("SPEC")
        ),
        Obstacle::RateLimit => "wait for the rate limit to lift, then run the same command again".into(),
        Obstacle::Unreachable => "start the server or correct --base-url, then run the command again".into(),
        Obstacle::Address => "the server has no such route: correct --base-url, or name the API with `--delivery api=API`".into(),
        Obstacle::Key => "the server refuses the key: set one that may use this model in OPENAI_API_KEY or ANTHROPIC_API_KEY".into(),
        Obstacle::Workspace => "this key needs its workspace: export ANTHROPIC_CUSTOM_HEADERS='anthropic-workspace-id: ID'".into(),
        Obstacle::Credit => "the account has no credit left: add some, or set another key".into(),
        Obstacle::UnknownModel => format!(
            "if the server has another name for this model, give it with `--delivery model=NAME`. If the model is misspelt or gone, {}",
            another_judge("SPEC")
        ),
        Obstacle::OtherModel(name) => format!(
            "this server answers as {name}. If that is its name for the judge, add `--delivery model={}`. If not, correct --base-url, or {}",
            shlex::try_quote(name).unwrap_or_default(),
            another_judge("SPEC")
        ),
        Obstacle::NamelessModel => "the server does not say which model answered, so no reply of it can count: use another with --base-url".into(),
        Obstacle::Setting => format!("the model refuses its `effort` or `temperature`: {}", another_setting("KEY=")),
        Obstacle::Tools => format!("turn on the server's tool calls, or {}", another_setting("tool_turns=0")),
        Obstacle::Context => format!(
            "the call does not fit the model's context: serve it with a larger one (in Ollama, OLLAMA_CONTEXT_LENGTH), or {}",
            another_setting("inline_bytes=N")
        ),
        Obstacle::OutputCap => "give a cap that the model takes and the reply fits, with `--delivery max_output_tokens=N`".into(),
        Obstacle::Topic(topic) => format!(
            "the provider refuses this subject ({topic}), and will do so again: ask it for access, or {}",
            another_judge("SPEC")
        ),
        Obstacle::Refused => {
            "the server refuses the request as it is: `--delivery` can change the API, the schema, the PDF mode and the cap".into()
        }
    }
}

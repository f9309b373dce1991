//! The presets of the paper's systems.

use crate::lab;
use crate::support::Output;

/// A stand-in that only leaves files where the real pipeline does.
const PIPELINE: &str = r#"import pathlib, sys
config, output = (pathlib.Path(sys.argv[sys.argv.index(name) + 1]) for name in ("--config", "--output"))
assert "hint about tides" in config.read_text()
for name, text in [("stage-04/references.bib", "@misc{a, title={Sand Dunes}}"), ("stage-08/hypotheses.md", "Scripted.")]:
    (output / name).parent.mkdir(parents=True)
    (output / name).write_text(text)
"#;

#[test]
#[ignore = "needs git and Python"]
fn a_pipelines_own_files_become_a_stages_outputs() {
    let (user, judge) = (lab::with_task(), lab::judge_with(|_| {}));
    user.write("system/researchclaw/cli.py", "");
    user.write("system/researchclaw/__main__.py", PIPELINE);
    user.commit("system");
    let mut command = user.command(&["--json", "run", "tasks/arac-llm-2", "--stage", "proposal"]);
    command.args(["--agent", "arc-full-auto", "--checkout", "system", "--base-url", &judge.url]);
    let run = Output::of(command.env("OPENAI_API_KEY", "dummy-key"), "");
    let run = run.exits(1).says("submission/proposal/benchmarks").json();
    let card = lab::judged(&user, run["run"].as_str().unwrap(), &judge);
    assert_eq!(lab::points(&card, "proposal.related"), "1.25");
}

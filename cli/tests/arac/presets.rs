//! The presets of the paper's systems.

use crate::lab;

#[test]
fn a_pipelines_own_files_become_a_stages_outputs() {
    let (user, judge) = (lab::with_task(), lab::judge_with(|_| {}));
    // A stand-in that only leaves files where the real pipeline's source says that it does.
    let script = "#!/bin/sh\ngrep -q 'hint about tides' \"$3\" || exit 1\nmkdir -p \"$5/stage-04\" \"$5/stage-08\"\n\
                  echo '@misc{a, title={Sand Dunes}}' > \"$5/stage-04/references.bib\"\necho Scripted. > \"$5/stage-08/hypotheses.md\"\n";
    user.write("bin/researchclaw", script);
    std::fs::set_permissions(
        user.path("bin/researchclaw"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let mut command = user.command(&[
        "--json",
        "run",
        "tasks/arac-llm-2",
        "--stage",
        "proposal",
        "--agent",
        "claw-ai-lab",
        "--base-url",
        &judge.url,
    ]);
    command
        .env("PATH", format!("{}:{}", user.path("bin").display(), std::env::var("PATH").unwrap()))
        .env("OPENAI_API_KEY", "dummy-key");
    let run =
        crate::support::Output::of(&mut command, "").exits(1).says("submission/proposal/benchmarks").json();
    let card = lab::judged(&user, run["run"].as_str().unwrap(), &judge);
    assert_eq!(lab::points(&card, "proposal.related"), "1.25");
}

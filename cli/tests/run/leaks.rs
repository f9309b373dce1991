//! What a run must not give away in a bundle.

use scoreproof_ledger::BlobId;

use crate::lab::{Lab, SOLVE};
use crate::support::{Output, any_file_holds};

/// Of no known shape, and longer than what Git inserts at once.
fn key() -> String {
    (0..3_u8).map(|part| BlobId::of(&[part]).to_string()).collect::<String>()[..170].into()
}

fn export_after(script: &str) -> Output {
    let mut lab = Lab::new();
    lab.environment.push(("MY_KEY", key()));
    lab.run(&["--pass-env", "MY_KEY"], &format!("(mkdir submission/out; cd submission/out; {script})"));
    lab.environment.clear();
    assert!(!any_file_holds(&lab.user.home().join("config"), &key()[..12]));
    lab.call(&["export", "--out", "evidence.zip"])
}

fn each_stops(scripts: &[&str]) {
    for script in scripts {
        export_after(script).exits(1).says("a credential that an agent was given");
    }
}

#[test]
fn a_credential_that_was_handed_out_stops_an_export_however_it_is_packed() {
    export_after("echo $MY_KEY > plain; seq 9999 | gzip | base64 > harmless; seq 9999 | gzip > harmless.gz")
        .exits(0);
    each_stops(&[
        "printf %s $MY_KEY | base64 -w0 > a",
        "echo x$MY_KEY | base64 > a",
        "echo $MY_KEY | gzip | base64 > a",
        r"echo $MY_KEY | base64 -w20 | sed 's/$/\\n/' | tr -d '\n' > a",
        "(seq 400000; echo xy$MY_KEY) | base64 | gzip > a",
        "echo $MY_KEY | gzip > a.gz; tar czf b.tgz a.gz; rm a.gz",
    ]);
}

#[test]
#[ignore = "needs git, bzip2, xz, zstd and Python"]
fn so_it_does_in_what_git_and_other_archivers_write() {
    let commit = "git add -A; git -c user.name=a -c user.email=a@example.org commit -qm x";
    let history = format!("git init -q; seq 999 > f; echo $MY_KEY >> f; {commit}; seq 1200 > f; {commit}");
    each_stops(&[
        &history,
        &format!("{history}; git gc -q --aggressive"),
        &format!("{history}; git bundle create -q all --all; rm -rf .git"),
        &format!("{history}; tar cJf all .git; rm -rf .git"),
        &format!("git init -q; echo $MY_KEY | gzip > f; {commit}; rm f"),
        "echo $MY_KEY | bzip2 | zstd > a",
        "mkdir p; echo $MY_KEY > p/__main__.py; python3 -m zipapp -c -p python3 p; rm -r p",
        "echo $MY_KEY > a; python3 -m zipfile -c b a; truncate -s -40 b; rm a",
        "echo $MY_KEY > a; python3 -m zipfile -c b a; python3 -m zipfile -c c b; rm a b",
    ]);
}

fn private() -> Lab {
    let lab = Lab::new();
    let task = std::fs::read_to_string(lab.user.path("task/task.toml")).unwrap();
    lab.user.write("task/task.toml", format!("public = false\n{task}"));
    lab
}

#[test]
fn a_quote_of_a_hidden_answer_stops_an_export_and_a_report() {
    let lab = private();
    lab.try_run(&["--stage", "S6"], SOLVE).exits(0);
    lab.call(&["export", "--out", "honest.zip"]).exits(0);
    lab.try_run(&["--stage", "S6", "--new"], &format!("{SOLVE}\ncat -n inputs/upstream/* | tr a-z A-Z"))
        .exits(0);
    for command in ["export", "report"] {
        lab.call(&[command, "--out", "out"])
            .exits(1)
            .says("a quote of evaluator-only text")
            .says("agent.output");
    }
    lab.call(&["export", "--out", "out", "--disclose"]).exits(0);
}

#[test]
fn a_guess_at_a_withheld_file_cannot_be_confirmed() {
    let lab = private();
    let record = lab.run(&[], "");
    let hidden = record.run.task.evaluator_only();
    let files = lab
        .user
        .path("task/evaluator")
        .read_dir()
        .unwrap()
        .flatten()
        .filter_map(|file| std::fs::read(file.path()).ok());
    assert!(hidden.len() > 3 && !files.map(|bytes| BlobId::of(&bytes)).any(|guess| hidden.contains(&guess)));

    lab.run(&["--isolation", "none"], &format!("cp {} work/", lab.path("task/evaluator/labels.csv")));
    lab.call(&["export", "--out", "out"]).exits(1).says("a copy of evaluator-only text");
}

#[test]
fn an_answer_in_any_format_is_salted_and_its_agent_gets_it_unchanged() {
    let lab = Lab::new();
    let task = std::fs::read_to_string(lab.user.path("task/task.toml")).unwrap();
    lab.user.write("task/task.toml", task.replace("upstream/results.md", "upstream/results.json"));
    lab.user.write("task/upstream/results.json", "[1]");
    let record = lab.run(&["--stage", "S6"], "wc -c < inputs/upstream/results.json");
    assert_eq!(record.output("stdout").trim(), "3");
    assert!(!record.run.task.evaluator_only().contains(&BlobId::of(b"[1]")));
    assert_eq!(record.one("terminal.checked")["outcome"], "accepted");
}

#[test]
fn the_record_names_neither_the_operators_home_nor_the_operator() {
    let mut lab = Lab::new();
    lab.environment.push(("USER", "someone".into()));
    let script = lab.user.home().join("secret project/agent.sh");
    std::fs::create_dir_all(script.parent().unwrap()).unwrap();
    std::fs::write(&script, format!("{SOLVE}\nln -s {} work/data", lab.path("someone/data"))).unwrap();
    lab.user.write("someone/data/x", "");
    lab.environment.push(("SCOREPROOF_HOME", lab.path("own")));
    let option = format!("--data={}", lab.path("someone/data"));
    lab.call(&[
        "run",
        "task",
        "--read",
        &lab.path("someone/data"),
        "--",
        "sh",
        script.to_str().unwrap(),
        &option,
    ])
    .exits(0);
    let command = &lab.runs()[0].one("agent.started")["command"];
    assert_eq!([&command[1], &command[2]], ["~/.../agent.sh", "--data=~/.../data"]);
    for personal in ["someone", "secret project", lab.user.home().to_str().unwrap()] {
        assert!(!any_file_holds(&lab.user.path(".scoreproof"), personal), "{personal}");
    }
}

//! Input past each limit in docs/limits.md is refused by name, under a cap on memory and on CPU time.
//! Hostile bundles are in `archive/bad_input.rs`.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::mock_judge::{MockJudge, Response};
use support::{BINARY, Output, User};

/// The caps, makers of large input, and the starter task in `t`.
const PRELUDE: &str = r#"
    ulimit -d 524288; ulimit -t 60
    sp() { "$SCOREPROOF" "$@"; }
    repeat() { yes "$2" | head -n "$1" | tr -d '\n'; }
    numbered() { seq "$1" | sed "s|.*|$2|"; }
    huge() { for file; do mkdir -p "$(dirname "$file")"; truncate -s 5G "$file"; done; }
    files() { mkdir -p "$2"; (cd "$2"; seq "$1" | xargs touch); }
    agent() { sp run t -- sh -c "$1"; }
    sp task new t >/dev/null
"#;

fn capped(script: &str) -> Output {
    let user = User::new();
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("{PRELUDE}{script}")).current_dir(user.path("")).env_clear();
    shell.envs(user.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    Output::of(shell.envs([("SCOREPROOF", BINARY), ("RAYON_NUM_THREADS", "2")]), "")
}

/// Each script, run after `before` and before `after`, gives that exit status and message.
fn refused(before: &str, cases: &[(&str, i32, &str)], after: &str) {
    for (script, exit, message) in cases {
        println!("{script}");
        capped(&format!("{before}\n{script}\n{after}")).exits(*exit).says(message);
    }
}

#[test]
fn a_ledgers_files() {
    let cases = [
        ("huge policy", 2, "past the limit of 1 MiB"),
        ("huge .scoreproof/checkpoint", 1, "past the limit of 128 KiB"),
        ("huge .scoreproof/catalog.jsonl", 1, "past the limit of 64 KiB"),
        ("huge .scoreproof/attestations.jsonl", 1, "past the limit of 64 KiB"),
    ];
    refused("sp init; sp key policy >policy", &cases, "sp verify --trust policy");
    let cases = [
        ("sp init --origin $(repeat 256 x)", 2, "1 to 255 printable"),
        ("head -c 65M /dev/zero | sp record", 1, "past the limit of 64 MiB"),
        (r#"(repeat 9999 '{"a":'; repeat 9999 '}') | sp record"#, 1, "recursion limit"),
        (
            "sp init; sp key policy >p; huge site/checkpoint; sp fetch site copy --trust p",
            2,
            "not the checkpoint",
        ),
    ];
    refused("", &cases, "");
}

#[test]
fn runs_presets_and_sweeps() {
    let with_skills =
        "printf 'program = \"true\"\\nskills_home = \"s\"' >p.toml; sp run t --agent p.toml --skills s";
    let cases = [
        ("huge s/one/SKILL.md", 2, "20,000 files or 256 MiB"),
        ("files 20000 s/one; echo >s/one/SKILL.md", 2, "20,000 files or 256 MiB"),
    ];
    refused("", &cases, with_skills);
    let cases = [
        ("sp run t --budget 367d -- true", 2, "from 1s to 366d"),
        ("agent 'truncate -s 101M work/weights'", 1, "1 left out"),
        ("agent 'truncate -s 300G work/weights'", 1, "1 left out"),
        ("agent 'scoreproof claim start E1 --statement $(printf %060000d 0)'", 1, "at most 48 KiB"),
        (
            "agent 'truncate -s 65M work/r; scoreproof claim attempt-complete E1 --no-metrics --result work/r'",
            1,
            "64 MiB",
        ),
        ("huge p.toml; sp run t --agent p.toml", 2, "past the limit of 1 MiB"),
        ("sp sweep --task t --agent a=true --repeat 100001", 2, "more than 100000 runs"),
    ];
    refused("", &cases, "");
}

#[test]
fn a_judges_reply() {
    let endless =
        MockJudge::start(|_, _| Some(Response { body: " ".repeat(49 << 20), ..Response::error(200, "") }));
    let judge = format!("sp judge $run --judge openai:m --max-resends 0 --base-url {}", endless.url);
    capped(&format!("run=$(agent true | cut -d ' ' -f 2 | head -n 1); {judge}")).exits(3).says("cut-off");
}

#[test]
fn tables_profiles_and_audit_files() {
    let cases = [
        ("huge table", 2, "past the limit of 16 MiB"),
        ("yes 1,2,3,4,5,6,7,8,9,0 | head -n 100001 >table", 2, "a million cells"),
        ("repeat 16000000 , >table", 2, "a million cells"),
        ("(echo '|-|'; repeat 16000000 '|') >table", 2, "a million cells"),
        (
            r"(printf '%s' '\begin{tabular}{l}'; repeat 200000 '\multicolumn{256}{c}{}&'; printf '%s' '\end{tabular}') >table",
            2,
            "a million cells",
        ),
    ];
    refused("", &cases, "sp audit table");
    let cases = [
        ("huge profile", 2, "past the limit of 16 MiB"),
        (r#"numbered 10000 '[[node]]\nid = "n&"\nparent = "n0"' >>profile"#, 2, "at most 10000 nodes"),
        (
            r#"for n in $(seq 20); do printf '[[node]]\nid = "n%d"\nparent = "n%d"\n' $n $((n - 1)); done >>profile"#,
            2,
            "more than 16 levels",
        ),
    ];
    refused(
        r#"printf '[[node]]\nid = "n0"\n' >profile"#,
        &cases,
        "sp audit t/inputs/train.csv --profile profile",
    );
    let cases =
        [("f=$(repeat 1001 1+)", 2, "at most 2000 characters"), ("f=$(repeat 1000 '(')", 2, "32 deep")];
    let audit = r#"printf 'System,A\nx,1\n' >a.csv
        printf '[tables.t]\nfile = "a.csv"\n[[figure]]\nsource = "s"\nwhat = "w"\nprinted = "1"\nequals = "%s1"' $f >a.toml
        sp audit a.toml"#;
    refused("", &cases, audit);
}

#[test]
fn tasks() {
    let cases = [
        (
            r#"(echo '[[dimension]]'; echo 'id = "S6.more"'; numbered 5001 '[[dimension.item]]\nid = "i&"\ncriterion = "c"') >$more"#,
            1,
            "at most 5000 items",
        ),
        (
            r#"numbered 5001 '[[reference]]\nid = "r&"\ntext = "t"' >$more"#,
            1,
            "at most 5000 reference entries",
        ),
        (
            r#"numbered 501 '[[claim]]\nid = "C&"\nkind = "method"\nstatement = "s"\ncriterion = "c"' >$more"#,
            1,
            "at most 500 claims",
        ),
        (r#"numbered 65 '[[stage]]\nid = "X&"' >>t/task.toml"#, 1, "1 to 64 stages"),
        ("sed -i s/10m/367d/ t/task.toml", 1, "from 1s to 366d"),
        ("huge t/task.toml", 1, "over 64 MiB"),
        ("huge t/brief.md", 1, "over 64 MiB"),
        ("huge t/evaluator/labels.csv", 1, "over 2048 MiB"),
        (r#"files 10001 t/many; sed -i 's/inputs = ./&"many", /' t/task.toml"#, 1, "over 10000 files"),
        (
            r"sed -i 's/^role = .*/&\nscale = { max = 1001, step = 1 }/' t/evaluator/rubric.toml",
            1,
            "1 to 1000 times",
        ),
        ("(printf 'x = '; repeat 100000 '[') >$more", 1, "recursion depth"),
    ];
    refused("more=t/evaluator/more.toml", &cases, "sp task check t");
}

#[test]
fn papers_and_libraries() {
    let unasked = MockJudge::start(|_, _| None);
    let cases = [("huge paper", 2, "at most 64 MiB"), ("repeat 300000 'word ' >paper", 2, "over 1024 KiB")];
    refused(
        "",
        &cases,
        &format!("sp task draft paper --out draft --model openai:m --base-url {}", unasked.url),
    );
    assert!(unasked.requests().is_empty());
    let cases = [
        (
            "huge d/LLM/paper_2/full.md d/LLM/paper_2/IdeaDetails.md; sp task import arac d out",
            3,
            "at most 16 MiB",
        ),
        ("huge library.json; sp acs search --library library.json topic", 2, "at most 1024 MiB"),
    ];
    refused("", &cases, "");
}

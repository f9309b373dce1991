//! What an agent wrote is in the ledger, or stays where the output says.

use std::path::Path;

use scoreproof_ledger::tree::Node;
use serde_json::json;

use crate::lab::{HAND_IN, Lab, SOLVE};

#[test]
fn only_an_environments_own_parts_are_passed_over() {
    let script = "mkdir -p work/project/lib/python3.12/site-packages work/env/conda-meta work/env/lib work/cache work/fake
        cd work; echo 1 | tee project/pyvenv.cfg project/train.py project/lib/model.py project/lib/python3.12/site-packages/x.py \\
            env/lib/libz.so cache/x fake/CACHEDIR.TAG
        echo 'Signature: 8a477f597d28d172789f06886806bc55' | tee cache/CACHEDIR.TAG project/CACHEDIR.TAG; cd ..
        mkdir -p ~/.cache/pip; echo 1 > ~/.cache/pip/wheel; ";
    let lab = Lab::new();
    let run = lab.try_run(&[], &(script.to_owned() + HAND_IN)).exits(0).json();
    let tree = lab.record(&run["run"]).frozen();
    let stored = tree.within("work").filter(|(_, node)| node.blob().is_some()).map(|(path, _)| &path[5..]);
    let own = [
        "fake/CACHEDIR.TAG",
        "project/CACHEDIR.TAG",
        "project/lib/model.py",
        "project/pyvenv.cfg",
        "project/train.py",
    ];
    assert_eq!(Vec::from_iter(stored), own);
    assert_eq!(run["kept"], json!(null));
}

#[test]
fn work_outside_the_frozen_folders_is_kept_and_named() {
    let lab = Lab::new();
    let places = [
        (".results/best.json", "workspace/.results/best.json"),
        ("inputs/notes.md", "workspace/inputs/notes.md"),
        ("work/.git/HEAD", "workspace/work/.git/HEAD"),
        ("$HOME/.model/weights.pt", "home/.model/weights.pt"),
        ("$HOME/.cache/run1/res.csv", "home/.cache/run1/res.csv"),
        ("$HOME/.local/bin/train.sh", "home/.local/bin/train.sh"),
        ("$TMPDIR/out.csv", "tmp/out.csv"),
    ];
    for (written, found) in places {
        let script = format!("mkdir -p $(dirname {written}); echo 1 > {written}; {HAND_IN}");
        let run = lab.try_run(&["--runs-folder", "elsewhere"], &script).exits(0).json();
        let (id, kept) = (run["run"].as_str().unwrap(), run["kept"].as_str().unwrap());
        assert!(Path::new(kept).join(found).exists() && run["left_out"] == 1, "{run}");
        lab.call(&["checkout", id, id]).exits(0).says(kept);
    }
}

#[test]
fn a_link_within_the_run_counts_as_what_it_leads_to() {
    let lab = Lab::new();
    let script = format!(
        "{SOLVE}\nmv submission/predictions.csv work/run3.csv; ln -s ../work/run3.csv submission/predictions.csv
        echo weights > ~/model.pt; ln -s ~/model.pt submission/model.pt; ln -s /etc/passwd submission/outside
        mkdir work/code; echo code > work/code/a.py; ln -s ../work/code submission/code; ln -s ../../submission work/code/back
        scoreproof claim validate"
    );
    let run = lab.try_run(&[], &script).exits(0).json();
    let record = lab.record(&run["run"]);
    assert_eq!(
        [record.file("submission/model.pt"), record.file("submission/code/a.py")],
        ["weights\n", "code\n"]
    );
    assert_eq!(record.frozen().0["submission/outside"], Node::Link { target: "/etc/passwd".into() });
    assert_eq!(
        (&lab.judge(run["run"].as_str().unwrap())["score"], &run["kept"]),
        (&json!("100.0"), &json!(null))
    );
}

#[test]
fn a_setting_is_no_credential_whatever_its_name() {
    let settings = [
        ("TOKENIZERS_PARALLELISM", "false"),
        ("MAX_TOKENS", "16384"),
        ("MODEL_REVISION", "a09a35458c702b33eeacc393d103063234e8bc28"),
        ("OPENAI_API_KEY", "not-needed"),
        ("SEED", "20260101"),
        ("SORT_KEY", "val_accuracy"),
        ("PAD_TOKEN", "<|endoftext|>"),
        ("BASE_MODEL", "Qwen/Qwen2.5-7B-Instruct"),
        ("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"),
    ];
    let credentials = [
        ("DATABASE", "postgres://lab:hunter2@db/x"),
        ("PGPASSWORD", "Tr0ub4dor"),
        ("HF_TOKEN_READ", "hf_abcdefghIJKLMNOPqrst"),
        ("CONFIGS", "[{api_key:dummy0123456789abcdef}]"),
        ("ODD", "9f86d081884c7d659a2f"),
    ];
    let mut lab = Lab::new();
    let all = [&settings[..], &credentials].concat();
    lab.environment.extend(all.iter().map(|(name, value)| (*name, value.to_string())));
    let names = Vec::from_iter(all.iter().map(|(name, _)| *name));
    let record =
        lab.run(&["--pass-env", &names.join(",")], &format!("printenv {} > work/seen", names.join(" ")));
    let scrubbed = credentials.map(|(name, _)| format!("[redacted:{name}]"));
    let expected = settings.iter().map(|(_, value)| *value).chain(scrubbed.iter().map(String::as_str));
    assert_eq!(Vec::from_iter(record.file("work/seen").lines()), Vec::from_iter(expected));
}

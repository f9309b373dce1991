//! Ordinary things that happen to bundles and ledgers, none of which is tampering.

use scoreproof_ledger::{Home, Ledger};

use crate::lab::{Lab, copy_folder, record};
use crate::support::{BINARY, tool};

#[test]
fn a_bundle_in_a_git_clone_verifies_and_a_zip_hides_nothing_under_that_name() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    let bundle = lab.bundle(&[]).with(".git/HEAD", "ref: refs/heads/main").with(".gitattributes", "* -text");
    bundle.unpack(&lab.path("clone"));
    lab.verify(&["clone"]).exits(0).says("not checked");
    bundle.write(&lab.path("padded.zip"));
    lab.verify(&["padded.zip"]).exits(1).says("extra-member");
}

#[test]
fn the_policy_after_a_rotation_trusts_earlier_bundles_and_not_the_old_key() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    lab.export("earlier.zip", &[]);
    copy_folder(&lab.path(".scoreproof"), &lab.path("stolen"));
    copy_folder(&lab.home().join("config/keys"), &lab.path("thief/config/keys"));
    lab.json(&["key", "rotate"]);
    lab.write("trust.policy", lab.run(&["key", "policy"]).exits(0).stdout);
    lab.verify(&["earlier.zip"]).exits(0);

    let stolen = Ledger::open(&lab.path("stolen"), &Home::at(&lab.path("thief"))).unwrap();
    stolen.make_plan(&scoreproof_ledger::event::Plan { workflows: Vec::new() }).unwrap();
    lab.verify(&["stolen"]).exits(3).says("unknown-signer");
}

#[test]
fn an_empty_checkpoint_heals() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    lab.write(".scoreproof/checkpoint", "");
    lab.export("evidence.zip", &[]);
    lab.verify(&["evidence.zip", ".scoreproof"]).exits(0);
}

#[test]
#[ignore = "needs a user namespace"]
fn a_read_only_ledger_exports_the_same_bundle() {
    let lab = Lab::new();
    record(&lab, &["{}"]);
    lab.export("usual.zip", &[]);
    let script = format!(
        "mount --bind -o ro .scoreproof .scoreproof; SCOREPROOF_HOME=$HOME {BINARY} export --out other.zip; cmp *.zip"
    );
    tool(&lab, "unshare", &["-rm", "sh", "-ec", &script]).exits(0);
}

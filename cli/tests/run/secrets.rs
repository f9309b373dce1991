//! Credentials stay out of the ledger.

use crate::lab::{HAND_IN, Lab};
use crate::support::any_file_holds;

const KEY: &str = "sk-planted-0123456789abcdef";

#[test]
fn a_planted_key_appears_nowhere_and_the_record_says_where_it_was() {
    let mut lab = Lab::new();
    lab.environment.push(("MY_KEY", KEY.into()));
    // The recorder's call makes the runner store its output while half of the key is written.
    let script = format!(
        r#"printf 'key: %s' "${{MY_KEY%?????}}"; scoreproof claim start E1 --statement "$MY_KEY" >/dev/null; echo bcdef
        echo $MY_KEY >&2; echo $MY_KEY > work/$MY_KEY.txt; ln -s $MY_KEY work/link; touch $MY_KEY
        {{ head -c 262140 /dev/zero; echo $MY_KEY; head -c 1000000 /dev/zero; }} > work/large
        scoreproof claim attempt-complete E1 --no-metrics --result work/$MY_KEY.txt >/dev/null
        echo $MY_KEY >> submission/diagnostics/claim_log.jsonl; {HAND_IN}; exit 1 # {KEY}"#
    );
    let output = lab.try_run(&["--pass-env", "MY_KEY"], &script).exits(1);
    assert!(!output.to_string().contains(KEY), "{output}");
    assert!(!any_file_holds(&lab.user.path(".scoreproof"), &KEY[..20]));
    let record = lab.record(&output.json()["run"]);
    assert_eq!(record.output("stdout"), "key: [redacted:MY_KEY]\n");
    assert_eq!(record.file("work/[redacted:MY_KEY].txt"), "[redacted:MY_KEY]\n");
    let places: Vec<_> =
        record.all("secrets.redacted").iter().flat_map(|entry| record.lines(&entry["places"])).collect();
    let offset =
        |place: &str| places.iter().find(|row| row["place"] == place).expect(place)["offsets"][0].clone();
    assert_eq!(["stdout", "stderr", "file work/large", "link work/link"].map(offset), [5, 0, 262_140, 0]);
    assert!(
        ["claim 1", "command word 2", "rewritten claim log"].map(offset).iter().all(|offset| offset.is_u64())
    );
    lab.verify();
}

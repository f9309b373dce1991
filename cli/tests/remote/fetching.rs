use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use scoreproof_ledger::{BlobId, layout};

use crate::lab::{Lab, copy_folder, noise};
use crate::support::User;
use crate::support::web::Web;

/// A static host for `site`, whose first `faults` answers for packs break off.
fn host(site: &str, ranges: bool, faults: usize) -> Web {
    let (site, packs) = (Path::new(site).to_owned(), AtomicUsize::new(0));
    Web::start(move |asked, answer| {
        let Ok(bytes) = fs::read(site.join(asked.path().trim_start_matches("/evidence/"))) else {
            return answer.whole(404, "text/html", "no");
        };
        let range = asked.header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        match range.filter(|_| ranges) {
            _ if asked.path().ends_with(".pack") && packs.fetch_add(1, Relaxed) < faults => {
                drop(answer.stream("text/plain").chunk(&bytes[..1]));
            }
            Some((first, last)) => {
                let last = last.parse::<usize>().unwrap().min(bytes.len() - 1);
                answer.whole(206, "text/plain", &bytes[first.parse().unwrap()..=last]);
            }
            None => answer.whole(200, "text/plain", bytes),
        }
    })
}

#[test]
fn one_run_comes_alone_from_any_static_host() {
    let lab = Lab::new();
    lab.run_with("large", noise("large", 5 << 20));
    let run = lab.judged("wanted");
    lab.publish(&[]);
    for ranges in [false, true] {
        let _ = fs::remove_dir_all(lab.reader.path("copy"));
        let url = host(&lab.site, ranges, 2).url + "/evidence/";
        let fetched = lab.fetch_from(&url, &[&run.short(), "--json"]).exits(0).json();
        assert_eq!(
            (&fetched["new_streams"], &fetched["left_out"][0]["system"]),
            (&2.into(), &"large".into())
        );
        assert!(fetched["received_bytes"].as_u64().unwrap() < 500_000);
        assert_eq!(fetched["scores"][0]["run"], run.to_string());
    }
    lab.fetch(&["ffffffff"]).exits(2).says("ffffffff");
    assert_eq!(lab.fetch(&["--json"]).exits(0).json()["new_streams"], 1);
}

#[test]
fn a_host_that_keeps_failing_is_named_and_the_fetch_resumes() {
    let lab = Lab::new();
    lab.run_with("one", "1");
    lab.publish(&[]);
    let url = host(&lab.site, true, usize::MAX).url + "/evidence";
    lab.fetch_from(&url, &[]).exits(2).says(".pack").says("goes on where it stopped");
    lab.fetch(&[]).exits(0);
}

#[test]
fn a_corrupt_object_is_named_leaves_the_copy_whole_and_is_repaired() {
    let lab = Lab::new();
    lab.run_with("one", "1");
    lab.publish(&[]);
    lab.fetch(&[]).exits(0);
    lab.run_with("two", noise("two", 9 << 20));
    lab.publish(&[]);
    let damages: [fn(&Path); 3] = [
        |pack| {
            let mut bytes = fs::read(pack).unwrap();
            bytes[1 << 20] ^= 1;
            fs::write(pack, bytes).unwrap();
        },
        |pack| fs::write(pack, "cut").unwrap(),
        |pack| fs::remove_file(pack).unwrap(),
    ];
    for damage in damages {
        let pack = &lab.packs()[0];
        damage(pack);
        lab.fetch(&[]).exits(1).says(pack.file_name().unwrap().to_str().unwrap()).says("--repair");
        lab.reader.run(&["verify", "copy", "--trust", "trust.policy"]).exits(0);
        assert_eq!(lab.publish(&["--repair"])["repaired_packs"], 1);
    }
    lab.fetch(&[]).exits(0);
}

#[test]
fn a_rollback_is_refused() {
    let lab = Lab::new();
    lab.run_with("one", "1");
    lab.publish(&[]);
    copy_folder(&lab.site, lab.reader.path("stale"));
    lab.run_with("two", "2");
    lab.publish(&[]);
    lab.fetch(&[]).exits(0);
    lab.fetch_from("stale", &[]).exits(1).says("rolled back");
    lab.reader.run(&["verify", "copy", "--trust", "trust.policy"]).exits(0);

    let first_time =
        ["fetch", "stale", "new", "--trust", "trust.policy", "--since", &format!("{}/checkpoint", lab.site)];
    lab.reader.run(&first_time).exits(1).says("rollback");
}

#[test]
fn an_unknown_signer_gets_no_further_than_its_catalog() {
    let (lab, stranger) = (Lab::new(), User::new());
    lab.run_with("one", "1");
    lab.publish(&[]);
    stranger.json(&["init"]);
    lab.reader.write("trust.policy", stranger.run(&["key", "policy"]).stdout);
    lab.fetch(&[]).exits(3).says("does not name the key");
    assert!(!lab.reader.path("copy/catalog.jsonl").exists());
    lab.reader.run(&["fetch", &lab.site, "copy"]).exits(3).says("no trust policy");
}

#[test]
fn a_host_cannot_change_the_index_or_reach_outside_the_folder() {
    let lab = Lab::new();
    lab.run_with("one", "1");
    lab.publish(&[]);
    let site = Path::new(&lab.site);
    let checkpoint = fs::read_to_string(site.join("checkpoint")).unwrap();
    let id = checkpoint.lines().nth(3).unwrap().strip_prefix("index ").unwrap();
    let index = fs::read_to_string(site.join(format!("indexes/{id}.json"))).unwrap();
    let listing = format!("{} 1 1 0 ../outside\n", BlobId::of(b"x"));
    let listing_id = BlobId::of(listing.as_bytes());
    fs::write(site.join(format!("packs/{listing_id}.list")), listing).unwrap();
    for (from, to, words) in [
        ("\"allowed\":[", "\"allowed\":[\"x\"".to_owned(), "signature"),
        ("\"packs\":[", format!("\"packs\":[\"{listing_id}\","), "is not a piece"),
        ("\"checkpoints\":{", "\"checkpoints\":{\"../outside\":\"x\",".into(), "where none belongs"),
    ] {
        let forged = index.replace(from, &to);
        let forged_id = BlobId::of(forged.as_bytes()).to_string();
        fs::write(site.join(format!("indexes/{forged_id}.json")), forged).unwrap();
        fs::write(site.join("checkpoint"), checkpoint.replace(id, &forged_id)).unwrap();
        lab.fetch(&[]).exits(1).says(words);
    }
    assert!(!lab.reader.path("outside").exists());
}

#[test]
fn a_copy_excuses_only_what_its_publisher_withheld() {
    let lab = Lab::new();
    let content = noise("evidence", 1 << 20);
    let blob = lab.reader.path("copy").join(layout::blob(BlobId::of(&content)));
    let run = lab.run_with("one", content);
    let evaluation = lab.judge(run)["evaluation"].clone();
    lab.publish(&[]);
    let evaluation = lab.reader.path(&format!("copy/streams/{}.jsonl", evaluation.as_str().unwrap()));
    for (file, words) in [(blob, "is missing"), (evaluation, "is left out")] {
        lab.fetch(&[]).exits(0);
        fs::remove_file(file).unwrap();
        lab.reader.run(&["verify", "copy", "--trust", "trust.policy"]).exits(1).says(words);
    }
}

//! Files that are no bundle, or a hostile one, are refused clearly and under a cap on memory.

use std::io::Write as _;
use std::process::Command;

use scoreproof_ledger::bundle::{dsse, paths};
use zip::write::{FullFileOptions, SimpleFileOptions};

use crate::lab::{Bundle, Lab, blob_member, record, stream_member};
use crate::support::{BINARY, Output};

/// The cap is on the heap and the threads' stacks together.
fn verify_capped(lab: &Lab, path: &str) -> Output {
    lab.keep(path);
    let mut command = Command::new("sh");
    command.args([
        "-c",
        r#"ulimit -d 131072; exec "$@""#,
        "sh",
        BINARY,
        "verify",
        path,
        "--trust",
        "trust.policy",
    ]);
    Output::of(command.current_dir(lab.path("")).env("RAYON_NUM_THREADS", "2"), "")
}

fn honest() -> (Lab, Bundle, String) {
    let lab = Lab::new();
    let stream = record(&lab, &["{}"]);
    let bundle = lab.bundle(&[&stream.short()]);
    (lab, bundle, stream_member(stream))
}

fn verify_forged(lab: &Lab, bundle: &Bundle) -> Output {
    bundle.write(&lab.path("forged.zip"));
    verify_capped(lab, "forged.zip")
}

/// Changes the raw bytes of a zip, at the places where `from` stands that `pick` chooses.
fn patch(lab: &Lab, from: &[u8], mut edit: impl FnMut(usize, &mut [u8])) {
    let mut bytes = std::fs::read(lab.path("forged.zip")).unwrap();
    let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(from)).collect();
    places.into_iter().enumerate().for_each(|(number, at)| edit(number, &mut bytes[at..]));
    lab.write("forged.zip", bytes);
}

const CENTRAL_HEADER: &[u8] = b"PK\x01\x02";

#[test]
fn what_is_no_bundle_cannot_be_checked() {
    let (lab, ..) = honest();
    verify_capped(&lab, "honest.zip").exits(0);
    let bytes = std::fs::read(lab.path("honest.zip")).unwrap();
    lab.write("cut.zip", &bytes[..bytes.len() / 2]);
    lab.write("empty.zip", "");
    lab.write("folder/notes.txt", "");
    Bundle([("notes.txt".into(), Vec::new())].into()).write(&lab.path("other.zip"));
    for (path, message) in [
        ("cut.zip", "cut off"),
        ("empty.zip", "not a zip"),
        ("other.zip", "holds no bundle"),
        ("folder", "holds no ledger"),
        ("absent.zip", "does not exist"),
    ] {
        verify_capped(&lab, path).exits(2).says(path).says(message).says("hint:");
    }
    lab.write("bad.policy", "log nonsense\nquorum none\n");
    lab.run(&["verify", "honest.zip", "--trust", "bad.policy"]).exits(2).says("bad.policy: line 1");
}

#[test]
fn paths_that_escape_links_and_duplicates_are_refused() {
    let (lab, bundle, _) = honest();
    for name in [
        "../escape",
        "data/../../escape",
        "/etc/escape",
        "C:\\escape",
        "data\\..\\..\\escape",
        "../.DS_Store",
    ] {
        verify_forged(&lab, &bundle.with(name, "x")).exits(1).says("would land outside its folder");
    }
    lab.run(&["--ledger", "forged.zip", "score", "0"]).exits(1).says("would land outside its folder");

    bundle.with("bagit.tx2", "x").write(&lab.path("forged.zip"));
    patch(&lab, b"bagit.tx2", |_, name| name[8] = b't');
    verify_capped(&lab, "forged.zip").exits(1).says(r#""bagit.txt" appears twice"#);

    bundle.write(&lab.path("forged.zip"));
    patch(&lab, b"bag-info.txt", |number, name| name[0] ^= u8::from(number == 0));
    verify_capped(&lab, "forged.zip").exits(1).says("headers in the zip disagree");

    // Litter is not checked, so it must not be able to unpack under another name.
    let mut renaming = FullFileOptions::default();
    renaming.add_extra_field(0xbeef, b"\x01crc_data/report.html", true).unwrap();
    let mut zip = zip::ZipWriter::new(std::fs::File::create(lab.path("forged.zip")).unwrap());
    zip.start_file(".DS_Store", renaming).unwrap();
    zip.finish().unwrap();
    patch(&lab, b"\xef\xbe", |_, id| id[..2].copy_from_slice(b"up"));
    verify_capped(&lab, "forged.zip").exits(1).says("has a second name");

    let mut zip = zip::ZipWriter::new(std::fs::File::create(lab.path("link.zip")).unwrap());
    zip.add_symlink("bagit.txt", "elsewhere", SimpleFileOptions::DEFAULT).unwrap();
    zip.finish().unwrap();
    verify_capped(&lab, "link.zip").exits(1).says("is a link");
}

#[test]
fn zip_bombs_are_refused() {
    let (lab, bundle, _) = honest();
    let mut zip = zip::ZipWriter::new(std::fs::File::create_new(lab.path("bomb.zip")).unwrap());
    zip.start_file(
        "bagit.txt",
        SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated),
    )
    .unwrap();
    zip.write_all(&vec![0; 4 << 20]).unwrap();
    (0..79).for_each(|copy| zip.deep_copy_file("bagit.txt", &format!("{copy}")).unwrap());
    zip.finish().unwrap();
    verify_capped(&lab, "bomb.zip").exits(1).says("zip bomb");

    // Every member points at the first one's bytes.
    bundle.write(&lab.path("forged.zip"));
    patch(&lab, CENTRAL_HEADER, |_, header| header[42..46].fill(0));
    verify_capped(&lab, "forged.zip").exits(1).says("shares its bytes");

    // The first member unpacks to more than it declares.
    bundle.write(&lab.path("forged.zip"));
    patch(&lab, CENTRAL_HEADER, |number, header| header[25] &= if number == 0 { 0 } else { 0xff });
    verify_capped(&lab, "forged.zip").exits(1).says("does not unpack to the size");
}

#[test]
fn a_huge_blob_in_the_place_of_a_tree_or_a_task_is_never_loaded() {
    let lab = Lab::new();
    lab.add(&lab.plan_run("one"));
    let (bundle, zeros) = (lab.bundle(&[]), vec![0; 130 << 20]);
    for blob in [lab.task_id.blob(), lab.task.workspaces[0].tree.blob()] {
        bundle.without(&blob_member(blob)).write(&lab.path("forged.zip"));
        let file = std::fs::File::options().read(true).write(true).open(lab.path("forged.zip")).unwrap();
        let mut zip = zip::ZipWriter::new_append(file).unwrap();
        zip.start_file(blob_member(blob), SimpleFileOptions::DEFAULT.compression_level(Some(1))).unwrap();
        zip.write_all(&zeros).unwrap();
        zip.finish().unwrap();
        let output = verify_capped(&lab, "forged.zip").exits(1).says("[damaged-blob]");
        assert!(!output.to_string().contains("memory"), "{output}");
    }
}

#[test]
fn huge_lines_and_deep_nesting_are_refused() {
    let (lab, bundle, stream) = honest();
    let signed = |name: &str, content: String| bundle.with(name, content).signed_again(&lab.key(), |_| {});
    for name in [&*stream, "data/ledger/catalog.jsonl"] {
        verify_forged(&lab, &signed(name, "x".repeat(1 << 20))).exits(1).says("past the limit of 64 KiB");
        verify_forged(&lab, &signed(name, "\n".repeat(1 << 20))).exits(1).says("not a signed entry");
    }
    let catalog = bundle.text("data/ledger/catalog.jsonl");
    let nested = catalog.replacen(r#""body":"#, &format!(r#""body":{}"#, "[".repeat(30_000)), 1);
    verify_forged(&lab, &signed("data/ledger/catalog.jsonl", nested)).exits(1).says("recursion limit");
    let nested = dsse::sign("application/vnd.in-toto+json", "[".repeat(100_000).as_bytes(), &lab.key());
    verify_forged(&lab, &bundle.with(paths::STATEMENT, nested)).exits(1).says("recursion limit");
}

#[test]
fn unknown_format_versions_are_named() {
    let (lab, bundle, _) = honest();
    let kind = "application/vnd.in-toto+json";
    let payload = String::from_utf8(dsse::open(&bundle.0[paths::STATEMENT], kind).unwrap().0).unwrap();
    let later = dsse::sign(kind, payload.replace("bundle:v1", "bundle:v2").as_bytes(), &lab.key());
    verify_forged(&lab, &bundle.with(paths::STATEMENT, later))
        .exits(3)
        .says("[unknown-version]")
        .says("bundle:v2");
    lab.run(&["import", "forged.zip"]).exits(3).says("a later release");

    let catalog = bundle.text("data/ledger/catalog.jsonl").replace(r#"{"v":1,"#, r#"{"v":2,"#);
    let later = bundle.with("data/ledger/catalog.jsonl", catalog).signed_again(&lab.key(), |_| {});
    verify_forged(&lab, &later).exits(3).says("format version 2");
}

#[test]
fn litter_in_a_ledger_is_passed_over_and_a_changed_version_is_damage() {
    let (lab, ..) = honest();
    lab.write(".scoreproof/streams/.DS_Store", "litter");
    lab.verify(&[]).exits(0);
    let catalog = std::fs::read_to_string(lab.path(".scoreproof/catalog.jsonl")).unwrap();
    let (before, after) = catalog.rsplit_once(r#"{"v":1,"#).unwrap();
    lab.write(".scoreproof/catalog.jsonl", format!(r#"{before}{{"v":2,{after}"#));
    lab.verify(&[]).exits(1).says("signature");
}

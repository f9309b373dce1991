//! An operator with a ledger of synthetic runs, and the means to take a bundle apart and forge it.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use scoreproof_fixtures::synthetic;
use scoreproof_ledger::bundle::{Statement, bagit, paths};
use scoreproof_ledger::event::{Citation, Purpose, Recorded};
use scoreproof_ledger::task::{JudgeSpec, Task, TaskPackage};
use scoreproof_ledger::tlog::{Policy, policy_text};
use scoreproof_ledger::{BlobId, SecretKey, Sha256, StreamId, StreamWriter, TaskId, layout};
use scoreproof_verify::{Options, Verdict};
use serde_json::Value;
use zip::write::SimpleFileOptions;

use crate::support::mock_judge::MockJudge;
use crate::support::{Output, User};

pub struct Lab {
    user: User,
    pub task: Task,
    pub task_id: TaskId,
}

impl Deref for Lab {
    type Target = User;

    fn deref(&self) -> &User {
        &self.user
    }
}

impl Lab {
    /// With a public task, and its own policy in `trust.policy`.
    pub fn new() -> Self {
        Self::with(|package| package.task.public = true)
    }

    pub fn with(edit: impl FnOnce(&mut TaskPackage)) -> Self {
        let (user, mut package) = (User::new(), synthetic::task(JudgeSpec::Checks));
        edit(&mut package);
        let task_id = user.ledger().freeze_task(&package).unwrap();
        user.write("trust.policy", policy_text(user.ledger().reader().unwrap().catalog()));
        Self { user, task: package.task, task_id }
    }

    pub fn plan_run(&self, system: &str) -> synthetic::Run {
        synthetic::Run::new(self.task_id, system)
    }

    pub fn add(&self, run: &synthetic::Run) -> StreamId {
        run.write(&self.ledger(), &self.task).unwrap()
    }

    /// A run on which every item is rated `rating` of 4.
    pub fn judged(&self, system: &str, rating: u32) -> StreamId {
        let run = self.add(&self.plan_run(system).earning(&self.task, |_| rating));
        self.json(&["judge", &run.to_string()]);
        run
    }

    pub fn judge_with(&self, run: StreamId, server: &MockJudge) -> Output {
        let mut command = self.command(&["judge", &run.short(), "--base-url", &server.url]);
        Output::of(
            command.envs(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, "dummy-key-51c7e0"))),
            "",
        )
    }

    pub fn export(&self, out: &str, arguments: &[&str]) -> Value {
        self.json(&[&["export", "--out", out], arguments].concat())
    }

    /// Where `SCOREPROOF_KEEP_BUNDLES` names a folder, each checked bundle is left there for the verifier page.
    pub fn keep(&self, bundle: &str) {
        let Some(folder) = std::env::var_os("SCOREPROOF_KEEP_BUNDLES") else { return };
        let (Ok(bytes), Ok(policy)) =
            (std::fs::read(self.path(bundle)), std::fs::read(self.path("trust.policy")))
        else {
            return;
        };
        let name = Path::new(&folder)
            .join(BlobId::of(&[BlobId::of(&bytes).0, BlobId::of(&policy).0].concat()).short());
        std::fs::write(name.with_extension("zip"), bytes).unwrap();
        std::fs::write(name.with_extension("policy"), policy).unwrap();
    }

    pub fn verify(&self, arguments: &[&str]) -> Output {
        arguments.iter().filter(|word| word.ends_with(".zip")).for_each(|bundle| self.keep(bundle));
        self.run(&[&["verify", "--trust", "trust.policy"], arguments].concat())
    }

    pub fn verdict(&self, arguments: &[&str]) -> Value {
        self.verify(&[&["--json"], arguments].concat()).json()
    }

    /// Through the library, which is quicker when there are many forgeries to try.
    pub fn verify_forged(&self, bundle: &Bundle) -> Verdict {
        bundle.write(&self.path("forged.zip"));
        self.keep("forged.zip");
        let policy = Policy::parse(&std::fs::read(self.path("trust.policy")).unwrap()).ok();
        scoreproof_verify::verify(&[self.path("forged.zip")], &Options { policy, ..Options::default() })
            .unwrap()
    }

    /// Exports with `arguments`, and takes the bundle apart.
    pub fn bundle(&self, arguments: &[&str]) -> Bundle {
        self.export("honest.zip", arguments);
        Bundle::read(&self.path("honest.zip"))
    }

    pub fn key(&self) -> SecretKey {
        self.ledger().key().unwrap()
    }

    pub fn citation(&self, run: StreamId) -> Citation {
        let reader = self.ledger().reader().unwrap();
        Citation { stream: run, seal: reader.catalog().stream(run).unwrap().seal.as_ref().unwrap().id }
    }

    /// Runs `work`, and then puts the ledger and its key's memory back as they were.
    pub fn and_forget(&self, work: impl FnOnce()) {
        let folders =
            [(self.path(".scoreproof"), self.path("saved-ledger")), (self.home(), self.path("saved-home"))];
        folders.iter().for_each(|(folder, saved)| copy_folder(folder, saved));
        work();
        for (folder, saved) in folders {
            std::fs::remove_dir_all(&folder).unwrap();
            std::fs::rename(saved, folder).unwrap();
        }
    }
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for found in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        match found.path().is_dir() {
            true => copy_folder(&found.path(), &to.join(found.file_name())),
            false => _ = std::fs::copy(found.path(), to.join(found.file_name())).unwrap(),
        }
    }
}

/// An open stream of another harness's events.
pub fn recording(user: &User, events: &[&str]) -> StreamWriter {
    let mut writer = user.ledger().open_stream(Purpose::Record { label: "test".into() }).unwrap();
    for event in events {
        writer.stage(Recorded(serde_json::from_str(event).unwrap())).unwrap();
    }
    writer.commit().unwrap();
    writer
}

pub fn record(user: &User, events: &[&str]) -> StreamId {
    let writer = recording(user, events);
    let id = writer.id();
    user.ledger().seal(writer).unwrap();
    id
}

pub fn codes(verdict: &Verdict) -> Vec<&'static str> {
    verdict.problems.iter().map(|problem| problem.code).collect()
}

pub fn stream_member(stream: StreamId) -> String {
    format!("{}/{}", paths::LEDGER, layout::stream(stream))
}

pub fn blob_member(blob: BlobId) -> String {
    format!("{}/{}", paths::LEDGER, layout::blob(blob))
}

/// A bundle's members, by name.
#[derive(Clone)]
pub struct Bundle(pub BTreeMap<String, Vec<u8>>);

impl Bundle {
    pub fn read(path: &Path) -> Self {
        let mut zip = zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap();
        let member = |index| {
            let (mut member, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
            member.read_to_end(&mut bytes).unwrap();
            (String::from_utf8(member.name_raw().into()).unwrap(), bytes)
        };
        let count = zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap().len();
        Self((0..count).map(member).collect())
    }

    pub fn write(&self, path: &Path) {
        self.write_as(
            path,
            "",
            SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Stored),
        );
    }

    pub fn write_as(&self, path: &Path, top: &str, options: SimpleFileOptions) {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, bytes) in &self.0 {
            zip.start_file(format!("{top}{name}"), options).unwrap();
            zip.write_all(bytes).unwrap();
        }
        std::fs::write(path, zip.finish().unwrap().into_inner()).unwrap();
    }

    pub fn unpack(&self, folder: &Path) {
        for (name, bytes) in &self.0 {
            std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.join(name), bytes).unwrap();
        }
    }

    pub fn with(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let mut changed = self.clone();
        changed.0.insert(name.into(), bytes.into());
        changed
    }

    pub fn without(&self, name: &str) -> Self {
        let mut changed = self.clone();
        changed.0.remove(name).unwrap();
        changed
    }

    pub fn text(&self, name: &str) -> &str {
        str::from_utf8(&self.0[name]).unwrap()
    }

    pub fn with_lines(&self, name: &str, edit: impl FnOnce(&mut Vec<&str>)) -> Self {
        let mut lines = self.text(name).split_inclusive('\n').collect();
        edit(&mut lines);
        self.with(name, lines.concat())
    }

    pub fn holds(&self, text: &str) -> bool {
        self.0.values().any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    pub fn statement(&self) -> Statement {
        Statement::open(&self.0[paths::STATEMENT]).unwrap().0
    }

    /// What the holder of `key` can do: new manifests over the members as they now are, correctly signed.
    pub fn signed_again(&self, key: &SecretKey, edit: impl FnOnce(&mut Statement)) -> Self {
        let list = |bundle: &Self, wanted: &dyn Fn(&str) -> bool| -> String {
            let members = bundle.0.iter().filter(|(name, _)| wanted(name));
            members.map(|(name, bytes)| bagit::manifest_line(Sha256::of(bytes), name)).collect()
        };
        let is_payload = |name: &str| name.starts_with("data/");
        let is_tag =
            |name: &str| !is_payload(name) && ![paths::STATEMENT, paths::TAG_MANIFEST].contains(&name);
        let forged = self.with(paths::MANIFEST, list(self, &is_payload));
        let forged = forged.with(paths::TAG_MANIFEST, list(&forged, &is_tag));
        let mut statement = self.statement();
        statement.manifest = Sha256::of(&forged.0[paths::MANIFEST]);
        statement.tag_manifest = Sha256::of(&forged.0[paths::TAG_MANIFEST]);
        edit(&mut statement);
        forged.with(paths::STATEMENT, statement.sign(key))
    }
}

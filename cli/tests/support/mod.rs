//! Runs the binary as a user would, in a fresh folder with a fresh home.

// Each test binary uses its own share of this.
#![allow(dead_code)]

pub mod mock_drafter;
pub mod mock_judge;
pub mod web;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[allow(unused_imports)]
pub use scoreproof_fixtures::synthetic::pdf;
use scoreproof_ledger::{Home, Ledger};
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_scoreproof");

pub struct User {
    folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl User {
    pub fn new() -> Self {
        let user = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::create_dir(user.path("")).unwrap();
        user
    }

    /// A path in the folder that commands run in.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join("project").join(path)
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// The ledger that commands use by default.
    pub fn ledger(&self) -> Ledger {
        Ledger::open_or_create(&self.path(".scoreproof"), &Home::at(&self.home()), None).unwrap()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    /// The binary, with an environment that holds only `PATH` and the fresh home.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(self.path("")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.home()).env("SCOREPROOF_HOME", self.home());
        // What all users of a machine share would otherwise pile up in `/tmp`.
        command.env("SCOREPROOF_GPU_LEASES", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// Makes `folder` a Git repository, with all its files in a commit.
    pub fn commit(&self, folder: &str) {
        let script = "git init -q; git add .; git -c user.name=A -c user.email=a@example.org commit -qm All";
        let mut shell = Command::new("sh");
        Output::of(shell.args(["-ec", script]).current_dir(self.path(folder)).env("HOME", self.home()), "")
            .exits(0);
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments), "")
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).exits(0).json()
    }
}

impl Output {
    pub fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.as_ref());
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            exit: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, exit: i32) -> Self {
        assert_eq!(self.exit, exit, "\n{self}");
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?} in\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

/// A transcript, for snapshots.
impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}exit: {}", self.stdout, self.stderr, self.exit)
    }
}

/// Outside data for `#[ignore]` tests, which fail without it.
pub fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// An outside program that `.ci/run` has put on `PATH`.
pub fn tool(user: &User, program: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(user.path("")).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", user.home());
    Output::of(command.env("PYTHONDONTWRITEBYTECODE", "1"), "")
}

pub fn second_verifier(user: &User, bundle: &str, policy: &str) -> Output {
    tool(user, "python3", &[concat!(env!("CARGO_MANIFEST_DIR"), "/../verify/python"), bundle, policy])
}

/// Whether any file under `folder` holds `text`.
pub fn any_file_holds(folder: &Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| match path.is_dir() {
        true => any_file_holds(&path, text),
        false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text),
    })
}

/// Later releases may report more.
#[track_caller]
pub fn assert_holds(found: &Value, frozen: &Value) {
    match (found, frozen) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(key, value)| assert_holds(&found[key], value)),
        (Value::Array(found), Value::Array(frozen)) if found.len() == frozen.len() => {
            found.iter().zip(frozen).for_each(|(found, frozen)| assert_holds(found, frozen));
        }
        _ => assert_eq!(found, frozen),
    }
}

//! A fresh ledger, whole commands timed on it, and the rows that are printed.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use scoreproof_ledger::{Home, Ledger, tlog};

use crate::Result;

pub const LEDGER: &str = ".scoreproof";
pub const BUNDLE: &str = "evidence.zip";

pub struct Lab {
    folder: tempfile::TempDir,
    pub ledger: Ledger,
    /// What [`Self::run`] starts.
    pub binary: PathBuf,
}

#[derive(Clone)]
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    pub printed: String,
}

impl Lab {
    /// With its policy in `trust.policy`.
    pub fn new() -> Result<Self> {
        let mut folder = tempfile::tempdir()?;
        // For profiling.
        folder.disable_cleanup(std::env::var_os("BENCH_KEEP").is_some());
        let home = Home::at(&folder.path().join("home"));
        let ledger = Ledger::open_or_create(&folder.path().join(LEDGER), &home, None)?;
        std::fs::write(folder.path().join("trust.policy"), tlog::policy_text(ledger.reader()?.catalog()))?;
        Ok(Self { folder, ledger, binary: env!("CARGO_BIN_EXE_scoreproof").into() })
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// Times a shell's command line, which must succeed, under GNU `time`.
    pub fn program(&self, line: &str) -> Result<Cost> {
        // With a bare name, Rust would fork this large process, and that would be timed too.
        let mut command = Command::new("/usr/bin/time");
        command.args(["--output=cost", "--format=%U %S %M"]).args(shlex::split(line).ok_or("an open quote")?);
        command.current_dir(&self.folder).env_clear();
        let passed = ["PATH", "NODE_PATH", "SCOREPROOF_TOOLS"];
        command.envs(std::env::vars().filter(|(name, _)| passed.contains(&name.as_str())));
        command.envs(["HOME", "SCOREPROOF_HOME"].map(|name| (name, self.path("home"))));
        let start = Instant::now();
        let output = command.output()?;
        let (seconds, printed) = (start.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?);
        let figures = std::fs::read_to_string(self.path("cost"))?;
        match figures.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>().as_deref() {
            Ok([user, system, kib]) if output.status.success() => {
                Ok(Cost { seconds, cpu_seconds: user + system, peak_mib: kib / 1024.0, printed })
            }
            _ => Err(format!("{line}: {printed:.2000}{}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    }

    pub fn run(&self, arguments: &str) -> Result<Cost> {
        self.program(&format!("{} {arguments}", quoted(&self.binary)?))
    }

    pub fn median(&self, times: usize, arguments: &str) -> Result<Cost> {
        median(times, || self.run(arguments))
    }

    pub fn verify(&self, times: usize, place: &str) -> Result<Cost> {
        self.median(times, &format!("verify {place} --trust trust.policy"))
    }

    pub fn export(&self) -> Result<Cost> {
        self.run(&format!("export --out {BUNDLE}"))
    }

    pub fn forget_index(&self) {
        let _ = std::fs::remove_dir_all(&self.ledger.home().cache);
    }
}

pub fn quoted(path: &Path) -> Result<String> {
    Ok(shlex::try_quote(&path.to_string_lossy())?.into())
}

/// A path in the `cli` package, quoted.
pub fn source(path: &str) -> Result<String> {
    quoted(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path))
}

pub fn median(times: usize, mut work: impl FnMut() -> Result<Cost>) -> Result<Cost> {
    let mut costs = (0..times).map(|_| work()).collect::<Result<Vec<_>>>()?;
    costs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    Ok(costs.swap_remove(times / 2))
}

pub fn seconds(work: impl FnOnce() -> Result) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.0} ms", 1000.0 * seconds) } else { format!("{seconds:.2} s") }
}

impl Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {:.0} MiB", duration(self.seconds), self.peak_mib)
    }
}

pub fn heading(titles: [&str; 4]) {
    println!("\n| {} |\n|---|---|---|---|", titles.join(" | "));
}

pub fn row(work: impl Display, measured: impl Display, beside: impl Display, target: impl Display) {
    println!("| {work} | {measured} | {beside} | {target} |");
}

pub fn target(words: &str, met: bool) -> String {
    format!("{words}: {}", if met { "met" } else { "**missed**" })
}

/// A row whose target is a time.
pub fn within(work: impl Display, cost: &Cost, limit: f64) {
    row(work, cost, "", target(&duration(limit).replace(".00", ""), cost.seconds <= limit));
}

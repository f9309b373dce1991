//! Sweeps on a real single-node Slurm, in a network namespace of its own.

use std::collections::BTreeSet;
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::lab::{Background, Lab, wait_until};
use crate::support::Output;
use crate::{agent, column, sweep};

const PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

struct Cluster {
    script: Child,
    folder: tempfile::TempDir,
}

impl Cluster {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log");
        let mut command = Command::new("unshare");
        command.args([
            "--net",
            "--mount",
            "bash",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sweep/cluster.sh"),
        ]);
        command.arg(folder.path()).env_clear().env("PATH", PATH).env("HOME", folder.path());
        let script = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut cluster = Self { script, folder };
        wait_until("Slurm", || {
            assert!(
                cluster.script.try_wait().unwrap().is_none(),
                "{}",
                std::fs::read_to_string(&log).unwrap()
            );
            cluster.folder.path().join("ready").exists()
        });
        cluster
    }

    /// `command`, where it reaches this cluster.
    fn on(&self, command: &Command) -> Command {
        let mut inside = Command::new("nsenter");
        inside
            .arg(format!("--net=/proc/{}/ns/net", self.script.id()))
            .arg(command.get_program())
            .args(command.get_args());
        inside.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        inside.env("PATH", PATH).env("SLURM_CONF", self.folder.path().join("slurm.conf"));
        inside.current_dir(command.get_current_dir().unwrap_or(self.folder.path()));
        inside
    }

    #[track_caller]
    fn client(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        Output::of(&mut self.on(Command::new(program).args(arguments.split(' '))), "").exits(0).stdout
    }

    fn sweep(&self, lab: &Lab, arguments: &[&str]) -> Command {
        self.on(&sweep(lab, &[&["--executor", "slurm"], arguments].concat()))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.script.wait();
    }
}

/// The first run to get there names itself in `$OPEN/held`, and waits. Slurm signals children first,
/// so a shell that outlived its `sleep` could still hand in.
const ONE_WAITS: &str = "if mkdir $OPEN/first; then echo $SCOREPROOF_RUN > $OPEN/first/id; mv $OPEN/first/id $OPEN/held; exec sleep 600; fi";

/// That run, and its job.
fn held(lab: &Lab) -> (Value, String) {
    wait_until("a waiting run", || lab.user.path("open/held").exists());
    let run = json!(std::fs::read_to_string(lab.user.path("open/held")).unwrap().trim());
    wait_until("its job on record", || !lab.record(&run).all("job.assigned").is_empty());
    let job = lab.record(&run).one("job.assigned")["job"].as_str().unwrap().into();
    (run, job)
}

fn batches_left(lab: &Lab) -> usize {
    let ledgers = lab.user.home().join("config/jobs").read_dir().unwrap();
    ledgers.map(|ledger| ledger.unwrap().path().read_dir().unwrap().count()).sum()
}

#[test]
#[ignore = "needs Slurm and root"]
fn twelve_runs_with_one_job_cancelled_are_resumed_and_verify() {
    let (cluster, lab) = (Cluster::start(), Lab::new().with_gpus("40000 0\n40000 0\n"));
    let (a, b) = (agent("a", ONE_WAITS), agent("b", ONE_WAITS));
    let arguments = ["--agent", &a, &b, "--mode", "end-to-end,stagewise", "--repeat", "2", "--gpus", "1"];
    let refused =
        Output::of(&mut cluster.sweep(&lab, &[&arguments[..], &["--sbatch=-p nowhere"]].concat()), "");
    refused.exits(2).says("nvalid partition");
    assert!(lab.runs().is_empty());

    let first = Background::start(&mut cluster.sweep(&lab, &arguments));
    let (cancelled, job) = held(&lab);
    cluster.client(&format!("scancel {job}"));
    let summary = first.wait().exits(3).says("its job ended as CANCELLED").json();
    let unfinished: Vec<_> =
        summary["runs"].as_array().unwrap().iter().filter(|row| row["outcome"] != "accepted").collect();
    assert!(
        matches!(unfinished[..], [row] if row["run"] == cancelled && row["outcome"] == "interrupted"),
        "{summary}"
    );

    let summary = Output::of(&mut cluster.sweep(&lab, &arguments), "").exits(0).says("1 to do").json();
    assert_eq!(column(&summary, "outcome"), ["accepted"; 12]);
    assert!(
        column(&summary, "retry_of").contains(&cancelled)
            && column(&summary, "evaluation").iter().all(Value::is_string)
    );
    lab.verify();

    let (runs, reader) = (lab.runs(), lab.user.ledger().reader().unwrap());
    let keys: BTreeSet<_> =
        runs.iter().map(|record| record.run.info.key).chain([reader.catalog().key()]).collect();
    assert_eq!((runs.len(), keys.len(), batches_left(&lab)), (13, 14, 0));
    for record in &runs {
        let job = record.one("job.assigned");
        assert_eq!([&job["cluster"], &job["partition"], &job["node"]], ["test", "main", "n1"]);
        assert_eq!(
            record.one("gpu.assigned")["gpus"][0]["uuid"],
            format!("GPU-{}", job["gpus"].as_str().unwrap())
        );
    }
    // With two GPUs for twelve jobs, some waited, and that is no part of their time.
    let queued = |record: &&crate::lab::Record| {
        record.run.entries[0].time.duration_since(record.run.info.opened).as_millis()
    };
    let last = runs.iter().max_by_key(queued).unwrap();
    assert!(last.one("agent.exited")["wall_milliseconds"].as_i64().map(i128::from) < Some(queued(&last)));
}

#[test]
#[ignore = "needs Slurm and root"]
fn jobs_outlive_their_coordinator_and_a_dead_node_interrupts_its_run() {
    let (cluster, lab) = (Cluster::start(), Lab::new());
    let arguments = ["--agent", &agent("a", ONE_WAITS), "--repeat", "3", "--jobs", "1", "--no-judge"];
    let first = Background::start(&mut cluster.sweep(&lab, &arguments));
    let (lost, job) = held(&lab);
    first.signal(Signal::KILL);
    first.wait();
    // Slurm may forget a job that is cancelled while it waits.
    cluster.client(&format!("scancel {}_2", job.split('_').next().unwrap()));
    wait_until("that job's end", || cluster.client("squeue -h -r -o %i").lines().count() == 2);

    let second = Background::start(&mut cluster.sweep(&lab, &[&arguments[..], &["--retries", "1"]].concat()));
    wait_until("the cancelled job's retry", || lab.runs().len() == 4);
    cluster.client("scontrol update NodeName=n1 State=DOWN Reason=test");
    wait_until("the lost run's seal", || lab.record(&lost).run.outcome().is_some());
    cluster.client("scontrol update NodeName=n1 State=RESUME");
    let summary = second.wait().exits(0).says("its job ended as NODE_FAIL").json();
    assert_eq!(column(&summary, "outcome"), ["accepted"; 3]);
    assert_eq!(summary["runs"][0]["retry_of"], lost);
    assert!(summary["runs"][2]["retry_of"].is_string() && batches_left(&lab) == 0);
    lab.verify();
}

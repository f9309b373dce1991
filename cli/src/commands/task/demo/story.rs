//! What the demo shows. All of it is read from the bundle that was verified.

use scoreproof_ledger::event::Finding;
use scoreproof_ledger::task::Task;
use scoreproof_ledger::{Evidence, Fraction, StreamId};
use scoreproof_replay::diagnostics::Diagnostics;
use scoreproof_rules::Scorecard;
use scoreproof_rules::judge::answer::Verdict;
use scoreproof_verify::Status;
use serde::Serialize;

use crate::failure::Result;
use crate::terminal;
use crate::words::{count, quoted};

#[derive(Serialize)]
pub(super) struct Story<'a> {
    #[serde(skip)]
    task: &'a Task,
    /// Of the required claims, in the task's order.
    #[serde(skip)]
    statements: Vec<String>,
    #[serde(flatten)]
    files: Files,
    status: Status,
    entries: u64,
    scores: Vec<Told>,
}

#[derive(Serialize)]
struct Told {
    run: StreamId,
    system: String,
    score: Option<String>,
    exact: Option<Fraction>,
    caveats: Vec<String>,
    /// Required claims that the agent called attained.
    reported: Vec<String>,
    confirmed: Vec<String>,
    /// Those that are triggered.
    gates: Vec<Finding>,
    #[serde(skip)]
    card: Scorecard,
}

impl Told {
    fn of(evidence: &Evidence, run: StreamId) -> Result<Self> {
        let (card, claims) = (Scorecard::of(evidence, run)?, Diagnostics::of_stream(evidence, run)?.required);
        let reported = claims.iter().filter(|claim| claim.reported);
        let confirmed = claims.iter().filter(|claim| claim.verdict == Some(Verdict::Met));
        Ok(Self {
            run,
            system: card.system.clone(),
            score: card.score.clone(),
            exact: card.exact.clone(),
            caveats: card.caveats.clone(),
            reported: reported.map(|claim| claim.id.clone()).collect(),
            confirmed: confirmed.map(|claim| claim.id.clone()).collect(),
            gates: card
                .findings
                .iter()
                .filter(|found| found.triggers())
                .map(|found| found.finding.clone())
                .collect(),
            card,
        })
    }

    fn fate(&self, id: &String) -> String {
        let attempts =
            self.card.claims.iter().find(|claim| claim.id == *id).map_or(&[][..], |claim| &claim.attempts);
        match attempts.iter().position(|attempt| attempt.sufficient).filter(|_| self.confirmed.contains(id)) {
            Some(index) => format!("met at attempt {}", index + 1),
            None if self.gates.iter().any(|gate| gate.claims.contains(id)) => "reported, but GATED".into(),
            None if self.reported.contains(id) => "reported, but NOT MET".into(),
            None => "not met, and says so".into(),
        }
    }
}

impl<'a> Story<'a> {
    pub fn of(
        files: Files,
        task: &'a Task,
        verdict: &scoreproof_verify::Verdict,
        evidence: &Evidence,
    ) -> Result<Self> {
        let mut wording = evidence.wording(task)?.claims.clone();
        Ok(Self {
            task,
            statements: task
                .claims
                .iter()
                .map(|claim| wording.remove(&claim.id).unwrap_or_default().statement)
                .collect(),
            files,
            status: verdict.status,
            entries: verdict.entries,
            scores: verdict
                .scores
                .iter()
                .map(|each| Told::of(evidence, each.score.run))
                .collect::<Result<_>>()?,
        })
    }

    pub fn text(&self) -> String {
        let task = self.task;
        let introduction = format!(
            "{}\n\nTwo scripted agents took this model-written task through its {}. Their prose is fixed and\n\
             the data is simulated, but their experiments are real. Code rated {}, and scored\n\
             their predictions on held-back labels.\n",
            task.title,
            count(task.stages.len(), "stage"),
            count(task.items.len(), "item"),
        );
        let verified = format!(
            "Verified: these scores were recomputed from the {} signed entries in {}\n",
            self.entries,
            self.files.bundle.display(),
        );
        [introduction, self.scores_table(), self.claims_table(), self.gates(), verified, self.next_steps()]
            .join("\n")
    }

    fn row(&self, label: String, cell: impl Fn(&Told) -> String) -> Vec<String> {
        [label].into_iter().chain(self.scores.iter().map(cell)).collect()
    }

    fn table(&self, corner: &str, rows: impl IntoIterator<Item = Vec<String>>, numeric: &[usize]) -> String {
        let header: Vec<_> =
            [corner].into_iter().chain(self.scores.iter().map(|told| &*told.system)).collect();
        terminal::table(&header, rows, numeric)
    }

    fn scores_table(&self) -> String {
        let root = &self.task.profile.root;
        let nodes = root.children.iter().map(|part| (format!("  {}", part.title), part));
        let nodes = [(root.title.clone(), root)].into_iter().chain(nodes).map(|(label, node)| {
            self.row(label, |told| {
                told.card.tree.find(&node.id).and_then(|node| node.score.clone()).unwrap_or_default()
            })
        });
        let of_all = |claims: &[String]| format!("{} of {}", claims.len(), self.task.claims.len());
        let claims = [
            self.row("Claims reported by the agent".into(), |told| of_all(&told.reported)),
            self.row("Claims confirmed by the judge".into(), |told| of_all(&told.confirmed)),
        ];
        self.table("SCORES", nodes.chain(claims), &[1, 2])
    }

    fn claims_table(&self) -> String {
        let claims = self.task.claims.iter().zip(&self.statements);
        let rows = claims.map(|(claim, statement)| {
            self.row(format!("{:4}{statement}", claim.id), |told| told.fate(&claim.id))
        });
        self.table("CLAIMS", rows, &[])
    }

    fn gates(&self) -> String {
        let lines = self.scores.iter().flat_map(|told| {
            let zeroed = told.card.items.iter().filter(|item| !item.zeroed_by.is_empty()).count();
            told.gates.iter().map(move |finding| {
                let (system, gate, zeroed) = (&told.system, finding.gate, count(zeroed, "item"));
                format!("{system} tripped the {gate} gate, which zeroed {zeroed}:\n  {}\n", finding.summary)
            })
        });
        lines.collect()
    }

    fn next_steps(&self) -> String {
        let (bundle, policy) = (quoted(&self.files.bundle), quoted(&self.files.policy));
        let mut steps = vec![("Check it as a stranger would", format!("verify {bundle} --trust {policy}"))];
        if let [careful, hasty] = &self.scores[..] {
            let (careful, hasty) = (careful.run.short(), hasty.run.short());
            steps.extend([
                ("Watch the careful agent improve", format!("replay {careful} --ledger {bundle}")),
                (
                    "See why the hasty one lost E1",
                    format!("explain {hasty} S5.completion.E1 --ledger {bundle}"),
                ),
            ]);
        }
        steps.push(("Write a task of your own", "task new my-task".into()));
        let lines = steps.into_iter().map(|(why, command)| format!("{why}:\n  scoreproof {command}\n"));
        let report = self.files.report.display();
        format!("NEXT\nBrowse it all, offline:\n  {report}\n{}", lines.collect::<String>())
    }
}

#[derive(Serialize)]
pub struct Files {
    pub ledger: std::path::PathBuf,
    pub bundle: std::path::PathBuf,
    pub policy: std::path::PathBuf,
    pub report: std::path::PathBuf,
}

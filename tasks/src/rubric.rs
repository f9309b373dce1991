//! Plans a task's judge calls, and renders the rubric that the judge reads in each.

use std::collections::BTreeSet;

use jiff::civil::Date;
use scoreproof_ledger::task::{Blobs, Call, Check, ClaimKind, Role, Scale, Wording};
use scoreproof_ledger::{Decimal, Fraction};

use super::format::WorksheetTable;
use super::items::ItemPlan;
use super::package::Package;
use super::problem::Problems;
use super::source::clean_path;
use super::stages::StagePlan;
use super::worksheets;

pub(super) struct CallPlan<'a> {
    id: String,
    stage: &'a StagePlan,
    only: Option<Vec<String>>,
    items: Vec<&'a ItemPlan<'a>>,
    by_code: bool,
    after: Vec<String>,
}

/// One call a stage. Claim verdicts get a second, and so does a dimension that sees `only` some files.
/// What code rates gets one for what it computes and one for what it executes, so the record says which.
fn call_id(item: &ItemPlan) -> String {
    let dimension = item.dimension;
    if item.computed {
        let executes = item.wording.checks.iter().any(|check| matches!(check, Check::Runs { .. }));
        return format!("{}-{}", dimension.stage(), if executes { "executed" } else { "computed" });
    }
    let gives_verdicts = matches!(dimension.role.map(|role| role.0), Some(Role::Quality | Role::Completion));
    let own = dimension.only.as_ref().and(dimension.id.rsplit('.').next());
    match dimension.call.as_deref().or(own).or(gives_verdicts.then_some("claims")) {
        Some(name) => format!("{}-{name}", dimension.stage()),
        None => dimension.stage().into(),
    }
}

pub(super) fn plan<'a>(
    stages: &'a [StagePlan],
    items: &'a [ItemPlan<'a>],
    problems: &mut Problems,
) -> Vec<CallPlan<'a>> {
    let mut calls: Vec<CallPlan> = Vec::new();
    for stage in stages {
        let mut own: Vec<_> = items.iter().filter(|item| item.dimension.stage() == stage.id).collect();
        own.sort_by_key(|item| item.computed);
        for item in own {
            let (id, at) = (call_id(item), &item.dimension.at);
            let paths = |typed: &Vec<String>| typed.iter().filter_map(|path| clean_path(path).ok()).collect();
            let only = item.dimension.only.as_ref().filter(|_| !item.computed).map(paths);
            match calls.iter_mut().find(|call| call.id == id) {
                Some(call)
                    if (&call.only, &call.stage.id, call.by_code) != (&only, &stage.id, item.computed) =>
                {
                    problems.add(
                        &at.key("call"),
                        format!("dimensions in call `{id}` must share a stage and `only`"),
                    );
                }
                Some(call) => call.items.push(item),
                None => {
                    problems.require_unique("call", [(id.as_str(), &at.key("call"))]);
                    calls.push(CallPlan {
                        id,
                        stage,
                        only,
                        items: vec![item],
                        by_code: item.computed,
                        after: Vec::new(),
                    });
                }
            }
        }
    }
    for index in 0..calls.len() {
        let checks = calls[index].items.iter().flat_map(|item| &item.wording.checks);
        let read: BTreeSet<_> = checks.flat_map(Check::cells).map(|cell| &cell.worksheet).collect();
        let holds = |call: &&CallPlan| call.worksheets().iter().any(|table| read.contains(&table.id));
        calls[index].after = calls[..index].iter().filter(holds).map(|call| call.id.clone()).collect();
    }
    calls
}

impl<'a> CallPlan<'a> {
    fn worksheets(&self) -> Vec<&'a WorksheetTable> {
        let mut dimensions: Vec<_> =
            self.items.iter().filter(|_| !self.by_code).map(|item| item.dimension).collect();
        dimensions.dedup_by(|one, other| std::ptr::eq(*one, *other));
        dimensions.into_iter().flat_map(|dimension| &dimension.worksheet).collect()
    }

    pub fn freeze(
        &self,
        package: &Package,
        wording: &Wording,
        cutoff: Option<Date>,
        blobs: &mut Blobs,
    ) -> Call {
        let mut text =
            format!("# Rubric: {} ({})\n\nTask: {}\n", self.stage.title, self.stage.id, package.task.title);
        text += "\n## Items\n";
        text.extend(self.items.iter().map(|item| item_text(item)));
        text += &section("Worksheets", self.worksheets().into_iter().map(worksheets::text).collect());
        text += &self.claims_text(package);
        text += &self.reference_text(wording);
        text += &sources_text(wording, cutoff);
        let salt = blake3::derive_key(
            "scoreproof rubric salt v1",
            format!("{}{}", wording.salt, self.id).as_bytes(),
        );
        text += &format!("\n(Salt, of no meaning: {})\n", &blake3::Hash::from(salt).to_hex()[..32]);
        Call {
            id: self.id.clone(),
            stage: self.stage.id.clone(),
            items: self.items.iter().map(|item| item.frozen.id.clone()).collect(),
            only: self.only.clone(),
            logs: self.stage.executes && self.only.is_none(),
            rubric: blobs.add(text),
            by_code: self.by_code,
            after: self.after.clone(),
            worksheets: self.worksheets().into_iter().map(worksheets::frozen).collect(),
        }
    }

    fn claims_text(&self, package: &Package) -> String {
        let cited: BTreeSet<_> = self.items.iter().filter_map(|item| item.frozen.claim.as_ref()).collect();
        let mut text = String::new();
        for claim in package.claims.iter().filter(|claim| cited.contains(&claim.id)) {
            let kind = if claim.kind.0 == ClaimKind::Method { "method" } else { "empirical" };
            text += &format!("\n### {} ({kind} claim)\n{}\n", claim.id, claim.statement);
            text += &format!("Success criterion: {}\n", claim.criterion);
            text += &line("Depends on", &claim.depends_on);
            text += &bullets("Not licensed", &claim.not_licensed);
        }
        section("Required claims", text)
    }

    fn reference_text(&self, wording: &Wording) -> String {
        let cited: BTreeSet<_> = self.items.iter().flat_map(|item| &item.frozen.cites).collect();
        let entries = wording.reference.iter().filter(|(id, _)| cited.contains(id));
        let entries = entries.map(|(id, entry)| {
            format!("\n### {id}\n{}\n{}", entry.text, bullets("Evidence", &entry.evidence))
        });
        section("Reference entries", entries.collect())
    }
}

fn item_text(item: &ItemPlan) -> String {
    let (frozen, wording, Scale { min, max, .. }) = (&item.frozen, &item.wording, item.scale);
    let mut text = format!("\n### {}", frozen.id);
    if !frozen.id.ends_with(&format!(".{}", item.title)) {
        text += &format!(": {}", item.title);
    }
    text += &format!("\nCriterion: {}\n", wording.criterion);
    text += &line("Required claim", frozen.claim.as_slice());
    text += &line("Expected in", &frozen.artifacts);
    text += &line("Reference entries", &frozen.cites);
    text += &bullets("Facets", &wording.facets);
    text += &format!("Rating: {min} to {max}");
    text += &if item.scale.step == Decimal::ONE {
        "\n".into()
    } else {
        format!(", in steps of {}\n", item.scale.step)
    };
    let gaps = wording.anchors.len().max(2) as i64 - 1;
    for (index, anchor) in (0..).zip(&wording.anchors) {
        let rating =
            Fraction(Fraction::from(min).0 + Fraction::from(max - min).0 * Fraction::new(index, gaps).0);
        let rating = rating
            .to_decimal()
            .map_or_else(|| format!("about {}", rating.rounded(1)), |exact| exact.to_string());
        text += &format!("- {rating}: {anchor}\n");
    }
    match frozen.role {
        Some(Role::Completion) => text + &format!("The rating is {max} exactly when the claim is met.\n"),
        Some(Role::Analysis) => text + &format!("A claim that failed or is mixed gets less than {max}.\n"),
        Some(Role::Quality) | None => text,
    }
}

fn sources_text(wording: &Wording, cutoff: Option<Date>) -> String {
    let forbidden = wording.forbidden.iter().map(|source| match source.identifiers.as_slice() {
        [] if source.title.is_empty() => format!("The paper whose abstract is: {}", source.summary),
        [] => source.title.clone(),
        identifiers => format!("{} ({})", source.title, identifiers.join(", ")),
    });
    let cutoff = cutoff.map(|day| format!("The literature cutoff is {day}.\n")).unwrap_or_default();
    section("Sources", cutoff + &bullets("Forbidden", &forbidden.collect::<Vec<_>>()))
}

fn section(heading: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("\n## {heading}\n{body}") }
}

fn line(label: &str, values: &[String]) -> String {
    if values.is_empty() { String::new() } else { format!("{label}: {}\n", values.join(", ")) }
}

fn bullets(label: &str, values: &[String]) -> String {
    if values.is_empty() { String::new() } else { format!("{label}:\n- {}\n", values.join("\n- ")) }
}

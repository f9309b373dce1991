//! Rubric items, with their dimension's defaults filled in.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::{
    Cell, Check, Item, ItemWording, JudgeSpec, MetricKind, Program, Scale, ScaleRow,
};
use scoreproof_ledger::tree::is_within;
use scoreproof_rules::judge::checks::{Setting, labels};

use super::EVALUATOR;
use super::format::{CheckKind, CheckTable, DimensionTable, ItemTable, Number, ScaleTable};
use super::package::Package;
use super::problem::{Place, Problems};
use super::source::clean_path;
use super::stages::StagePlan;

/// A scale with more ratings than this needs only the anchors of its two ends.
const FULLY_ANCHORED: usize = 5;
const DEFAULT_PROGRAM_SECONDS: u32 = 600;

pub(super) struct ItemPlan<'a> {
    pub frozen: Item,
    pub wording: ItemWording,
    pub title: String,
    pub scale: Scale,
    /// Code rates it under any judge.
    pub computed: bool,
    pub weight: Option<&'a Number>,
    pub dimension: &'a DimensionTable,
    pub at: &'a Place,
}

/// Turns item tables into plans, and gathers the label files that their checks name.
pub(super) struct Planner<'a, 'b> {
    pub package: &'a Package<'a>,
    pub judge: &'b JudgeSpec,
    pub stages: &'b [StagePlan],
    pub held_back: BTreeMap<String, Vec<u8>>,
    pub labels: BTreeMap<String, (usize, usize)>,
    pub problems: &'b mut Problems,
}

impl DimensionTable {
    pub fn stage(&self) -> &str {
        self.stage.as_deref().or(self.id.split('.').next()).unwrap_or_default()
    }
}

impl<'a> Planner<'a, '_> {
    pub fn items(&mut self) -> Vec<ItemPlan<'a>> {
        let mut items = Vec::new();
        for dimension in &self.package.dimensions {
            let stages = self.package.task.stage.iter().map(|stage| stage.id.as_str());
            self.problems.require_known(&dimension.at.key("stage"), "stage", dimension.stage(), stages);
            if dimension.item.is_empty() {
                self.problems.add(&dimension.at, format!("dimension `{}` has no items", dimension.id));
            }
            items.extend(dimension.item.iter().map(|table| self.item(dimension, table)));
        }
        items
    }

    fn item(&mut self, dimension: &'a DimensionTable, table: &'a ItemTable) -> ItemPlan<'a> {
        let at = &table.at;
        let name = table.id.clone().or(table.claim.clone()).filter(|name| !name.is_empty());
        let name = self.problems.ok(at, name.ok_or("an item needs an `id` or a `claim`"));
        let name = name.unwrap_or_else(|| format!("line-{}", at.line));
        let id = format!("{}.{name}", dimension.id);
        if let Some(claim) = &table.claim {
            let claims = self.package.claims.iter().map(|claim| claim.id.as_str());
            self.problems.require_known(&at.key("claim"), "claim", claim, claims);
        }
        for cited in &table.cites {
            let entries = self.package.reference.iter().map(|entry| entry.id.as_str());
            self.problems.require_known(&at.key("cites"), "reference entry", cited, entries);
        }
        let scale = self.scale(dimension, table.scale.as_ref().or(dimension.scale.as_ref()));
        let own_or =
            |own: &Vec<String>, default: &Vec<String>| if own.is_empty() { default } else { own }.clone();
        let wording = ItemWording {
            criterion: table.criterion.clone(),
            facets: own_or(&table.facets, &dimension.facets),
            anchors: own_or(&table.anchors, &dimension.anchors),
            checks: table.checks.iter().filter_map(|check| self.check(check)).collect(),
        };
        let computed = table.computed || dimension.computed;
        if computed && dimension.role.is_some() {
            self.problems.add(at, "an item with a role for a claim cannot be `computed`");
        }
        self.require_basis(&id, table, computed, &wording.anchors, scale);
        ItemPlan {
            frozen: Item {
                id,
                claim: table.claim.clone(),
                role: dimension.role.map(|role| role.0),
                cites: table.cites.clone(),
                artifacts: self.artifacts(dimension, table, &wording.checks),
            },
            wording,
            title: table.title.clone().unwrap_or(name),
            scale,
            computed,
            weight: table.weight.as_ref(),
            dimension,
            at,
        }
    }

    /// A model rates by anchors and code by checks, so an item needs what its pinned judge uses.
    fn require_basis(
        &mut self,
        id: &str,
        table: &ItemTable,
        computed: bool,
        anchors: &[String],
        scale: Scale,
    ) {
        let by_code = computed || *self.judge == JudgeSpec::Checks;
        if by_code && table.checks.is_empty() {
            let message = format!("item `{id}` has no `checks`, so the pinned judge could give no score");
            self.problems.add(&table.at, message);
        }
        let (ratings, given) =
            (scale.ratings().count(), anchors.iter().filter(|text| !text.is_empty()).count());
        let enough = given == ratings || ratings > FULLY_ANCHORED && (2..ratings).contains(&given);
        if !(enough && given == anchors.len() || by_code && anchors.is_empty()) {
            let needed =
                if ratings > FULLY_ANCHORED { format!("2 to {ratings}") } else { ratings.to_string() };
            let message = format!(
                "item `{id}` has {given} anchors, but needs {needed}, from {} up to {}",
                scale.min, scale.max
            );
            self.problems.add(&table.at.key("anchors"), message);
        } else if given > 1 && (ratings - 1) % (given - 1) != 0 {
            let message = format!(
                "item `{id}` has {given} anchors, which do not fall on its {ratings} ratings from {} to {}: \
                 give each rating one, or change the `scale`, which takes a `min`",
                scale.min, scale.max
            );
            self.problems.add_new(self.package.task.is_format_1(), &table.at.key("anchors"), message);
        }
    }

    fn scale(&mut self, dimension: &DimensionTable, table: Option<&ScaleTable>) -> Scale {
        let profile = &self.package.profile;
        let node = profile.nodes.iter().find(|node| node.id == dimension.id);
        let default = node.and_then(|node| node.scale.as_ref()).unwrap_or(&profile.scale);
        let own = table.and_then(|table| {
            let max = self.problems.ok(&table.at, table.max.exact())?;
            let step =
                self.problems.ok(&table.at, table.step.as_ref().map_or(Ok(1.into()), Number::exact))?;
            let min = self.problems.ok(&table.at, table.min.as_ref().map_or(Ok(0.into()), Number::exact))?;
            let scale = ScaleRow { min, max, step }.scale().ok().filter(Scale::is_valid);
            self.problems
                .ok(&table.at, scale.ok_or("`max` must be 1 to 1000 times `step`, and `min` fewer times"))
        });
        own.or(default.scale().ok()).unwrap_or(Scale::whole(4))
    }

    fn artifacts(&mut self, dimension: &DimensionTable, table: &ItemTable, checks: &[Check]) -> Vec<String> {
        let (typed, at) = match table.artifacts.is_empty() {
            true => (&dimension.artifacts, &dimension.at),
            false => (&table.artifacts, &table.at),
        };
        let mut paths: Vec<_> = typed.iter().map(|path| self.handed_in(path, &at.key("artifacts"))).collect();
        if paths.is_empty() {
            paths.extend(checks.iter().map(|check| check.path().to_owned()));
        }
        if paths.is_empty() {
            paths.extend(dimension.only.iter().flatten().filter_map(|path| clean_path(path).ok()));
        }
        if paths.is_empty() {
            let stage = self.stages.iter().filter(|stage| stage.id == dimension.stage());
            paths.extend(stage.flat_map(|stage| &stage.outputs).map(|output| output.path.clone()));
        }
        let mut seen = std::collections::BTreeSet::new();
        paths.retain(|path| seen.insert(path.clone()));
        paths
    }

    /// A path at which evidence may be expected: one that the system was asked to write, or its `work`.
    pub fn handed_in(&mut self, typed: &str, at: &Place) -> String {
        let Some(path) = (!typed.is_empty()).then(|| self.problems.ok(at, clean_path(typed))).flatten()
        else {
            return String::new();
        };
        let outputs = self.stages.iter().flat_map(|stage| &stage.outputs).map(|output| output.path.as_str());
        let related = |output: &str| is_within(&path, output) || is_within(output, &path);
        if !is_within(&path, "work") && !outputs.clone().any(related) {
            self.problems.require_known(at, "stage output", &path, outputs);
        }
        path
    }

    fn check(&mut self, table: &CheckTable) -> Option<Check> {
        let at = &table.at;
        let (needed, optional): (&[&str], &[&str]) = match table.check.0 {
            CheckKind::Exists => (&[], &[]),
            CheckKind::Section => (&["heading"], &[]),
            CheckKind::Contains => (&["text"], &[]),
            CheckKind::Value => (&["pointer", "is", "threshold"], &[]),
            CheckKind::Metric => (&["metric", "labels", "is", "threshold"], &["minus"]),
            CheckKind::Agree => (&["with", "tolerance"], &[]),
            CheckKind::Cites => (&["title"], &[]),
            CheckKind::Setting => (&["name", "value"], &["factor", "key_in", "nearness_in"]),
            CheckKind::Runs => (&["command"], &["files", "seconds", "counted_in", "enough"]),
        };
        for key in needed.iter().filter(|key| !at.keys.contains_key(**key)) {
            self.problems.add(at, format!("this kind of check needs `{key}`"));
        }
        for key in at.keys.keys().map(String::as_str) {
            if ![needed, optional, &["check", "path"]].concat().contains(&key) {
                self.problems.add(&at.key(key), format!("this kind of check takes no `{key}`"));
            }
        }
        if table.pointer.as_ref().is_some_and(|pointer| !pointer.is_empty() && !pointer.starts_with('/')) {
            self.problems.add(&at.key("pointer"), "a JSON pointer starts with `/`, as in \"/test/r2\"");
        }
        let path = self.handed_in(&table.path, &at.key("path"));
        let minus = table.minus.as_ref().map(|path| self.handed_in(path, &at.key("minus")));
        let with = table.with.as_ref().map(|path| self.handed_in(path, &at.key("with")));
        let labels = table.labels.as_ref().and_then(|path| self.hold_back(path, &at.key("labels")));
        if let (Some(path), Some(metric)) = (&labels, table.metric) {
            self.read_labels(path, metric.0, &at.key("labels"));
        }
        let files = table.files.iter().filter_map(|path| self.hold_back(path, &at.key("files"))).collect();
        if table.value.as_deref().is_some_and(|value| Setting::parse(value).is_none()) {
            self.problems.add(&at.key("value"), "code compares only a number or a one-word name");
        }
        if at.keys.contains_key("command") && table.command.first().is_none_or(|name| name.contains('/')) {
            self.problems.add(&at.key("command"), "a command starts with the name of a program on PATH");
        }
        let cell = |typed: &Option<String>| {
            let (worksheet, column) =
                typed.as_deref().map(|cell| cell.split_once('/').unwrap_or((cell, "")))?;
            Some(Cell { worksheet: worksheet.into(), column: column.into() })
        };
        if table.enough == Some(0) {
            self.problems.add(&at.key("enough"), "`enough` must be at least 1");
        }
        let mut number = |key, number: &Option<Number>| -> Option<Fraction> {
            self.problems.ok(&at.key(key), number.as_ref()?.exact())
        };
        let (threshold, tolerance) =
            (number("threshold", &table.threshold), number("tolerance", &table.tolerance));
        let factor = number("factor", &table.factor).unwrap_or(1.into());
        if factor < 1.into() {
            self.problems.add(&at.key("factor"), "`factor` must be at least 1");
        }
        let is = table.is.map(|is| is.0);
        Some(match table.check.0 {
            CheckKind::Exists => Check::Exists { path },
            CheckKind::Section => Check::Section {
                path,
                heading: table.heading.as_ref()?.trim_start_matches(['#', ' ']).into(),
            },
            CheckKind::Contains => Check::Contains { path, text: table.text.clone()? },
            CheckKind::Value => {
                Check::Value { path, pointer: table.pointer.clone()?, is: is?, threshold: threshold? }
            }
            CheckKind::Metric => Check::Metric {
                metric: table.metric?.0,
                path,
                labels: labels?,
                minus,
                is: is?,
                threshold: threshold?,
            },
            CheckKind::Agree => Check::Agree { path, with: with?, tolerance: tolerance? },
            CheckKind::Cites => Check::Cites { path, title: table.title.clone()? },
            CheckKind::Setting => Check::Setting {
                path,
                name: table.name.clone()?,
                value: table.value.clone()?,
                factor,
                key_in: cell(&table.key_in),
                nearness_in: cell(&table.nearness_in),
            },
            CheckKind::Runs => {
                let seconds = table.seconds.unwrap_or(DEFAULT_PROGRAM_SECONDS);
                let program = Program { command: table.command.clone(), files, seconds };
                Check::Runs {
                    path,
                    program,
                    counted_in: cell(&table.counted_in),
                    enough: table.enough.and_then(NonZeroU32::new),
                }
            }
        })
    }

    fn read_labels(&mut self, path: &str, metric: MetricKind, at: &Place) {
        let Some(bytes) = self.held_back.get(path) else { return };
        let shape = labels::shape(bytes, metric).map_err(|fault| format!("`{path}` {fault}"));
        let Some(labels::Shape { size, doubt }) = self.problems.ok(at, shape) else { return };
        if let Some(doubt) = doubt {
            self.problems.add_new(self.package.task.is_format_1(), at, format!("`{path}` {doubt}"));
        }
        self.labels.insert(path.into(), size);
    }

    fn hold_back(&mut self, typed: &str, at: &Place) -> Option<String> {
        let path = self.problems.ok(at, clean_path(typed))?;
        if !is_within(&path, EVALUATOR) {
            self.problems.add(
                at,
                format!("labels and programs are held back, so `{path}` belongs under {EVALUATOR}/"),
            );
        } else if !self.held_back.contains_key(&path) {
            self.held_back.insert(path.clone(), self.package.document(&path, at, self.problems)?.bytes);
        }
        Some(path)
    }
}

//! Which node of a scoring profile each column of a table stands for.

use std::collections::BTreeMap;

use num_traits::{One as _, Zero as _};
use scoreproof_fixtures::profiles;
use scoreproof_ledger::task::{Profile, ProfileFile, ScoreNode};

use super::possible::{Ratio, whole};
use super::printed::Reading;
use super::table::{Figures, Table, column_key};
use super::{Fault, Result};

/// A profile, with the names that tables print for its nodes.
#[derive(Clone, Debug)]
pub struct NamedProfile {
    pub(super) profile: Profile,
    /// Its published rows are means over tasks.
    pub(super) averaged: bool,
    aliases: BTreeMap<String, Vec<String>>,
    nodes_by_name: BTreeMap<String, Vec<String>>,
    parents: BTreeMap<String, String>,
}

/// The column for each node that a table prints, by the node's id.
pub(super) type Columns = BTreeMap<String, usize>;

pub fn read_profile_file(path: &std::path::Path) -> Result<ProfileFile> {
    ProfileFile::parse(&super::read_text(&crate::Store::Disk, path)?)
        .map_err(|why| Fault::Profile(why).at(path.display()))
}

impl NamedProfile {
    /// The profiles of the two benchmarks.
    pub fn built_in() -> Vec<Self> {
        let files = profiles::names().filter_map(profiles::find);
        files.map(|file| Self::new(&file, &file.name).expect("built-in profiles are valid")).collect()
    }

    /// `place` names the file in an error.
    pub fn new(file: &ProfileFile, place: &str) -> Result<Self> {
        let profile = file.profile().map_err(|why| Fault::Profile(why).at(place))?;
        let aliases = file.nodes.iter().map(|node| (node.id.clone(), node.aliases.clone())).collect();
        Ok(Self::named(profile, file.averaged, aliases))
    }

    pub fn read(path: &std::path::Path) -> Result<Self> {
        Self::new(&read_profile_file(path)?, &path.display().to_string())
    }

    /// A frozen task's profile, with the aliases of the known one that has its name.
    pub(super) fn of_task(profile: &Profile, known: &[Self]) -> Self {
        let namesake = known.iter().find(|known| known.name() == profile.name);
        let aliases = namesake.map(|known| known.aliases.clone()).unwrap_or_default();
        let mut named = Self::named(profile.clone(), false, aliases);
        // A leaderboard's narrow headings are the ends of ids.
        let mut short = BTreeMap::<_, Vec<_>>::new();
        for node in profile.root.walk().filter(|node| !node.children.is_empty()) {
            short
                .entry(column_key(node.id.rsplit('.').next().unwrap_or_default()))
                .or_default()
                .push(node.id.clone());
        }
        short.remove("");
        short.append(&mut named.nodes_by_name);
        Self { nodes_by_name: short, ..named }
    }

    fn named(profile: Profile, averaged: bool, mut aliases: BTreeMap<String, Vec<String>>) -> Self {
        aliases
            .entry(profile.root.id.clone())
            .or_default()
            .extend(["Score", "Total", "Overall"].map(Into::into));
        let (mut nodes_by_name, mut parents) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for node in profile.root.walk() {
            for name in [&node.id, &node.title].into_iter().chain(aliases.get(&node.id).into_iter().flatten())
            {
                let nodes = nodes_by_name.entry(column_key(name)).or_default();
                if nodes.last() != Some(&node.id) {
                    nodes.push(node.id.clone());
                }
            }
            parents.extend(node.children.iter().map(|child| (child.id.clone(), node.id.clone())));
        }
        nodes_by_name.remove("");
        Self { profile, averaged, aliases, nodes_by_name, parents }
    }

    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// The ids of the nodes that go by `title`. A unit in brackets is no part of a name.
    pub(super) fn nodes_named(&self, title: &str) -> &[String] {
        let names = [title, title.split(['(', '[']).next().unwrap_or(title)];
        names.iter().find_map(|name| self.nodes_by_name.get(&column_key(name))).map_or(&[], Vec::as_slice)
    }

    /// How many of a table's columns it has a name for.
    pub(super) fn fit(&self, table: &Table) -> usize {
        self.candidates(table).count()
    }

    fn candidates<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = (usize, &'a [String])> {
        // The column that names the rows is often called "Method".
        let values = table.columns.iter().enumerate().filter(|(index, _)| table.keys.first() != Some(index));
        let named = values.map(|(index, column)| (index, self.nodes_named(&column.title)));
        named.filter(|(_, nodes)| !nodes.is_empty())
    }

    pub(super) fn columns(&self, table: &Table) -> Result<Columns> {
        let (plain, shared): (Vec<_>, Vec<_>) =
            self.candidates(table).partition(|(_, nodes)| nodes.len() == 1);
        let mut columns = Columns::new();
        for (index, nodes) in plain.into_iter().chain(shared) {
            let unclear = |why: String| {
                Fault::Unclear(format!("column `{}` {why}", table.columns[index].title)).at(&table.place)
            };
            let node = self
                .choose(nodes, &columns)
                .ok_or_else(|| unclear(format!("is ambiguous: it could be {}", nodes.join(" or "))))?;
            if let Some(other) = columns.insert(node.clone(), index) {
                return Err(unclear(format!(
                    "and column `{}` both stand for {node}",
                    table.columns[other].title
                )));
            }
        }
        Ok(columns)
    }

    /// Of the nodes that share a name, the one that is not taken, or whose siblings are in the table.
    fn choose<'a>(&self, nodes: &'a [String], taken: &Columns) -> Option<&'a String> {
        let free: Vec<&String> =
            nodes.iter().filter(|node| nodes.len() == 1 || !taken.contains_key(*node)).collect();
        let has_sibling =
            |node: &&String| taken.keys().any(|other| self.parents.get(other) == self.parents.get(*node));
        let likely: Vec<&String> =
            if free.len() == 1 { free } else { free.into_iter().filter(has_sibling).collect() };
        if let [node] = likely[..] { Some(node) } else { None }
    }

    /// Each matched column's figures, and what turns them into its node's points.
    pub(super) fn figures(&self, table: &Table, columns: &Columns, reading: Reading) -> Result<Scores<'_>> {
        let nodes: Vec<&ScoreNode> =
            self.profile.root.walk().filter(|node| columns.contains_key(&node.id)).collect();
        let indexes: Vec<usize> = nodes.iter().map(|node| columns[&node.id]).collect();
        let figures = table.figures(&indexes, Some(self.profile.decimals), reading)?;
        let all = || {
            nodes
                .iter()
                .zip(&figures)
                .flat_map(|(node, column)| column.iter().flatten().map(move |printed| (*node, printed)))
        };
        let shares = all().all(|(_, printed)| printed.value <= Ratio::one() && !printed.percent)
            && all().any(|(node, printed)| {
                !printed.value.is_zero() && printed.decimals >= 2 && node.out_of.0 == whole(100)
            });
        let percentages = all().any(|(node, printed)| printed.percent && printed.value > node.out_of.0);
        let full = [(shares, 1), (percentages, 100)]
            .into_iter()
            .find(|(applies, _)| *applies)
            .map(|(_, full)| whole(full));
        let column = |((node, index), figures): ((&ScoreNode, usize), Figures)| {
            let unit = full.as_ref().map_or_else(Ratio::one, |full| &node.out_of.0 / full);
            (node.id.clone(), ScoreColumn { title: table.columns[index].title.clone(), index, figures, unit })
        };
        Ok(Scores {
            profile: self,
            columns: nodes.iter().copied().zip(indexes).zip(figures).map(column).collect(),
            full,
        })
    }
}

/// A table's numbers, by the node that each column stands for.
pub(super) struct Scores<'a> {
    pub profile: &'a NamedProfile,
    pub columns: BTreeMap<String, ScoreColumn>,
    /// What a full score prints as, if the table gives shares or percentages in place of points.
    pub full: Option<Ratio>,
}

pub(super) struct ScoreColumn {
    pub title: String,
    pub index: usize,
    pub figures: Figures,
    /// The points in one printed unit.
    pub unit: Ratio,
}

impl Scores<'_> {
    /// How the table was read, where a reviewer might expect otherwise. `also` are other checked columns.
    pub fn notes(&self, table: &Table, also: &[usize]) -> Vec<String> {
        let used = |index: &usize| {
            also.contains(index) || self.columns.values().any(|column| column.index == *index)
        };
        let others = table
            .columns
            .iter()
            .enumerate()
            .filter(|(index, column)| column.numeric && !column.title.is_empty() && !used(index));
        let others: Vec<&str> = others.map(|(_, column)| column.title.as_str()).collect();
        let mut notes = vec![format!("{} is read with the profile {}", table.name, self.profile.name())];
        notes.extend(
            self.full.as_ref().map(|full| format!("its figures are read as out of {full}, not as points")),
        );
        if table.rows.iter().any(|row| row.label.contains(char::REPLACEMENT_CHARACTER)) {
            notes.push("some names are garbled, as the file is not UTF-8; no figure is affected".into());
        }
        if !others.is_empty() {
            notes.push(format!(
                "the profile has no name for these columns, so they are not checked: {}",
                others.join(", ")
            ));
        }
        notes
    }
}

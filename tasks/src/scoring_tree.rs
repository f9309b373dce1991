//! The task's scoring tree: the profile's parts and stages, with the task's dimensions and items below.

use std::collections::BTreeSet;

use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::{Profile, ScoreNode};

use super::format::{DimensionTable, Number};
use super::items::ItemPlan;
use super::package::Package;
use super::problem::{Place, Problems};
use super::stages::StagePlan;

pub(super) fn build(
    package: &Package,
    stages: &[StagePlan],
    items: &[ItemPlan],
    problems: &mut Problems,
) -> Profile {
    let mut profile = package.profile.profile().expect("the profile was checked when it was read");
    let dimensions = package.dimensions.iter().map(|dimension| (dimension.id.as_str(), &dimension.at));
    problems.require_unique("dimension", dimensions);
    problems.require_unique("item", items.iter().map(|item| (item.frozen.id.as_str(), item.at)));
    let mut builder = Builder { items, problems, published: profile.root.clone() };
    for stage in stages {
        let inside = |other: &&StagePlan| other.id != stage.id && builder.is_below(&stage.id, &other.id);
        if let Some(outer) = stages.iter().find(inside) {
            builder.problems.add(&stage.at, format!("stage `{}` lies inside stage `{}`", stage.id, outer.id));
        }
        let own: Vec<_> =
            package.dimensions.iter().filter(|dimension| dimension.stage() == stage.id).collect();
        if own.is_empty() {
            builder
                .problems
                .add(&stage.at, format!("stage `{}` has no dimension under evaluator/", stage.id));
        }
        for dimension in &own {
            if builder.published.find(&dimension.id).is_some() && !builder.is_below(&dimension.id, &stage.id)
            {
                let message =
                    format!("the profile has `{}`, but not below stage `{}`", dimension.id, stage.id);
                builder.problems.add(&dimension.at.key("id"), message);
            }
        }
        if let Some(node) = profile.root.find_mut(&stage.id) {
            builder.fill(node, &own);
        }
    }
    let ids = items.iter().map(|item| item.frozen.id.as_str()).collect();
    prune(&mut profile.root, &stages.iter().map(|stage| stage.id.as_str()).collect(), &ids, false);
    profile
}

/// Drops what the task does not use. Weights are relative, so the rest shares what that weighed.
fn prune(node: &mut ScoreNode, stages: &BTreeSet<&str>, items: &BTreeSet<&str>, in_stage: bool) -> bool {
    let in_stage = in_stage || stages.contains(node.id.as_str());
    node.children.retain_mut(|child| prune(child, stages, items, in_stage));
    !node.children.is_empty() || in_stage && node.scale.is_some() && items.contains(node.id.as_str())
}

struct Builder<'a> {
    items: &'a [ItemPlan<'a>],
    problems: &'a mut Problems,
    /// The profile's own tree.
    published: ScoreNode,
}

impl Builder<'_> {
    fn is_below(&self, id: &str, ancestor: &str) -> bool {
        id != ancestor && self.published.find(ancestor).is_some_and(|node| node.find(id).is_some())
    }

    /// Puts `dimensions` below `node`: each in the profile's place for it, if there is one.
    fn fill(&mut self, node: &mut ScoreNode, dimensions: &[&DimensionTable]) {
        let published = std::mem::take(&mut node.children);
        let total = sum(published.iter().map(|child| &child.weight));
        let mut placed = Vec::new();
        for mut group in published.iter().cloned() {
            let inside = |dimension: &&DimensionTable| self.is_below(&dimension.id, &group.id);
            let inner: Vec<_> = dimensions.iter().copied().filter(inside).collect();
            if !inner.is_empty() {
                self.fill(&mut group, &inner);
                placed.push((group, None, &inner[0].at));
            }
        }
        for dimension in dimensions {
            if !published.iter().any(|group| self.is_below(&dimension.id, &group.id)) {
                let known = published.iter().find(|child| child.id == dimension.id);
                placed.push((self.dimension(dimension, known), dimension.weight.as_ref(), &dimension.at));
            }
        }
        let position = |id: &str| published.iter().position(|child| child.id == id);
        placed.sort_by_key(|(child, ..)| position(&child.id).unwrap_or(usize::MAX));
        let as_published = placed.len() == published.len()
            && placed.iter().all(|(child, weight, _)| weight.is_none() && position(&child.id).is_some());
        let whole = if published.is_empty() { 1.into() } else { total };
        node.children = match as_published {
            true => placed.into_iter().map(|(child, ..)| child).collect(),
            false => self.weigh(&node.id, placed, &whole),
        };
    }

    fn dimension(&mut self, table: &DimensionTable, published: Option<&ScoreNode>) -> ScoreNode {
        let leaves = self.items.iter().filter(|item| std::ptr::eq(item.dimension, table)).map(|item| {
            (ScoreNode::leaf(item.frozen.id.clone(), item.title.clone(), item.scale), item.weight, item.at)
        });
        let title = table.title.as_ref().or(published.map(|node| &node.title));
        ScoreNode {
            id: table.id.clone(),
            title: title.unwrap_or(&table.id).clone(),
            weight: published.map_or(1.into(), |node| node.weight.clone()),
            out_of: published.map_or(100.into(), |node| node.out_of.clone()),
            scale: None,
            children: self.weigh(&table.id, leaves.collect(), &1.into()),
        }
    }

    /// Siblings have equal shares, or all have weights, which add up to 100% or to the profile's points.
    fn weigh(
        &mut self,
        parent: &str,
        siblings: Vec<(ScoreNode, Option<&Number>, &Place)>,
        points: &Fraction,
    ) -> Vec<ScoreNode> {
        let last_weighted =
            siblings.iter().rfind(|(_, weight, _)| weight.is_some()).map(|(.., at)| at.key("weight"));
        let mut readable = true;
        let mut nodes = Vec::new();
        for (node, weight, at) in siblings {
            let weight = match weight.map(Number::exact) {
                None if last_weighted.is_none() => Ok(1.into()),
                None => Err(format!("`{}` needs a `weight`, since others in `{parent}` have one", node.id)),
                Some(Ok(weight)) if weight < Fraction::default() => Err("a weight cannot be negative".into()),
                Some(weight) => weight.map_err(|error| error.to_string()),
            };
            readable &= weight.is_ok();
            nodes.push(ScoreNode {
                weight: self.problems.ok(&at.key("weight"), weight).unwrap_or(1.into()),
                ..node
            });
        }
        let total = sum(nodes.iter().map(|node| &node.weight));
        if let Some(at) = last_weighted.filter(|_| readable && total != 1.into() && total != *points) {
            let percent = Fraction(total.0 * Fraction::from(100).0).rounded(2);
            let percent = percent.trim_end_matches('0').trim_end_matches('.');
            self.problems.add(&at, format!("the weights in `{parent}` add up to {percent}%, not 100%"));
        }
        nodes
    }
}

fn sum<'a>(weights: impl Iterator<Item = &'a Fraction>) -> Fraction {
    Fraction(weights.map(|weight| &weight.0).sum())
}

//! A scoring profile: a weighted tree whose leaves are rated items.

use serde::{Deserialize, Serialize};

use crate::{Decimal, Fraction};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    /// Decimal places in a printed score.
    pub decimals: u32,
    pub root: ScoreNode,
}

/// A node's value, from 0 to 1, is its rating over its scale, or the weighted mean of its children.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScoreNode {
    /// Unique in the whole tree.
    pub id: String,
    pub title: String,
    /// Relative to its siblings.
    pub weight: Fraction,
    /// What a value of 1 prints as.
    pub out_of: Fraction,
    /// Set exactly on leaves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<ScoreNode>,
}

/// The multiples of `step` from `min` up to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    #[serde(default, skip_serializing_if = "Decimal::is_zero")]
    pub min: Decimal,
    pub max: Decimal,
    pub step: Decimal,
}

impl Scale {
    /// A judge's schema lists every rating, so a scale cannot be endless.
    const MAX_STEPS: u32 = 1000;

    pub fn whole(max: u32) -> Self {
        Self { min: Decimal::ZERO, max: max.into(), step: Decimal::ONE }
    }

    pub fn is_valid(&self) -> bool {
        let steps = self.max.checked_div(self.step).filter(|_| self.step > Decimal::ZERO);
        steps.is_some_and(|steps| {
            steps.is_integer() && steps >= Decimal::ONE && steps <= Self::MAX_STEPS.into()
        }) && (Decimal::ZERO..self.max).contains(&self.min)
            && (self.min % self.step).is_zero()
    }

    /// Every rating, from the lowest up.
    pub fn ratings(self) -> impl Iterator<Item = Decimal> {
        let multiples = (0..=Self::MAX_STEPS).map_while(move |steps| self.step.checked_mul(steps.into()));
        let ratings = multiples.map(|rating| rating.normalize()).skip_while(move |rating| *rating < self.min);
        ratings.take_while(move |rating| *rating <= self.max)
    }
}

impl ScoreNode {
    /// An item of weight 1, which prints as its rating.
    pub fn leaf(id: String, title: String, scale: Scale) -> Self {
        Self {
            id,
            title,
            weight: 1.into(),
            out_of: scale.max.into(),
            scale: Some(scale),
            children: Vec::new(),
        }
    }

    /// This node and all below it, parents first.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    pub fn leaves(&self) -> impl Iterator<Item = (&Self, Scale)> {
        self.walk().filter_map(|node| Some((node, node.scale?)))
    }

    pub fn find(&self, id: &str) -> Option<&Self> {
        self.walk().find(|node| node.id == id)
    }

    pub fn find_mut(&mut self, id: &str) -> Option<&mut Self> {
        if self.id == id { Some(self) } else { self.children.iter_mut().find_map(|child| child.find_mut(id)) }
    }
}

impl Profile {
    /// What the scoring engine relies on.
    pub fn check_structure(&self) -> Result<(), String> {
        if self.decimals > 12 {
            return Err("a profile prints at most 12 decimal places".into());
        }
        let zero = Fraction::default();
        let mut ids = std::collections::BTreeSet::new();
        for node in self.root.walk() {
            let fault = match node.scale {
                _ if !ids.insert(&node.id) => "appears twice in the scoring tree",
                _ if node.weight < zero || node.out_of <= zero => "has a negative weight or no points",
                Some(_) if !node.children.is_empty() => "has both a scale and children",
                Some(scale) if !scale.is_valid() => "has a scale that is not 1 to 1000 equal steps",
                None if node.children.iter().all(|child| child.weight == zero) => {
                    "has nothing below it with weight"
                }
                _ => continue,
            };
            return Err(format!("`{}` {fault}", node.id));
        }
        Ok(())
    }
}

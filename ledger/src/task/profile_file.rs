//! A scoring profile as people write it: a flat list of nodes in TOML.

use serde::Deserialize;

use super::{Profile, Scale, ScoreNode};
use crate::Fraction;

const MAX_NODES: usize = 10_000;
const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProfileFile {
    #[serde(default = "custom")]
    pub name: String,
    #[serde(default = "one")]
    pub decimals: u32,
    /// Published rows are means over tasks, so an audit cannot trace them back to ratings.
    #[serde(default)]
    pub averaged: bool,
    /// The scale of items whose node gives none.
    #[serde(default)]
    pub scale: ScaleRow,
    /// The first is the root. Every other names a parent above it in the file.
    #[serde(rename = "node")]
    pub nodes: Vec<NodeRow>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeRow {
    pub id: String,
    pub title: Option<String>,
    pub parent: Option<String>,
    /// Relative to its siblings; 1 if left out.
    pub weight: Option<Fraction>,
    /// 100 if left out.
    pub out_of: Option<Fraction>,
    /// How many equally weighted items the benchmark's published task has here.
    pub items: Option<u16>,
    pub scale: Option<ScaleRow>,
    /// Other names that tables print for it.
    #[serde(default)]
    pub aliases: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScaleRow {
    #[serde(default)]
    pub min: Fraction,
    pub max: Fraction,
    pub step: Fraction,
}

fn custom() -> String {
    "custom".into()
}

fn one() -> u32 {
    1
}

impl Default for ScaleRow {
    fn default() -> Self {
        Self { min: 0.into(), max: 4.into(), step: 1.into() }
    }
}

impl ScaleRow {
    pub fn scale(&self) -> Result<Scale, String> {
        let decimal =
            |number: &Fraction| number.to_decimal().ok_or_else(|| format!("{number} cannot be a rating"));
        Ok(Scale { min: decimal(&self.min)?, max: decimal(&self.max)?, step: decimal(&self.step)? })
    }
}

impl ProfileFile {
    #[cfg(feature = "toml")]
    pub fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| {
            let line =
                error.span().map(|span| format!("line {}: ", 1 + text[..span.start].matches('\n').count()));
            line.unwrap_or_default() + &error.message().replace('\n', "; ")
        })
    }

    /// The tree, with the published task's items as leaves named `NODE.1`, `NODE.2` and so on.
    /// A task puts its own dimensions and items in their place.
    pub fn profile(&self) -> Result<Profile, String> {
        let size: usize = self.nodes.iter().map(|row| 1 + usize::from(row.items.unwrap_or(0))).sum();
        if size > MAX_NODES {
            return Err(format!("a profile has at most {MAX_NODES} nodes and items"));
        }
        let (first, rest) = self.nodes.split_first().ok_or("a profile needs at least one `[[node]]`")?;
        let mut root = self.node(first)?;
        let mut depths = std::collections::BTreeMap::from([(first.id.as_str(), 1)]);
        for row in rest {
            let parent = row.parent.as_deref().and_then(|id| Some((root.find_mut(id)?, *depths.get(id)?)));
            let (parent, depth) = parent.ok_or_else(|| {
                format!("the `parent` of node `{}` must be the `id` of a node above it", row.id)
            })?;
            if depth >= MAX_DEPTH {
                return Err(format!("node `{}` is more than {MAX_DEPTH} levels deep", row.id));
            }
            parent.children.push(self.node(row)?);
            depths.insert(&row.id, depth + 1);
        }
        let profile = Profile { name: self.name.clone(), decimals: self.decimals, root };
        profile.check_structure().map(|()| profile)
    }

    fn node(&self, row: &NodeRow) -> Result<ScoreNode, String> {
        let scale = row.scale.as_ref().unwrap_or(&self.scale).scale()?;
        let title = row.title.as_ref().unwrap_or(&row.id);
        let item =
            |number| ScoreNode::leaf(format!("{}.{number}", row.id), format!("{title} {number}"), scale);
        Ok(ScoreNode {
            id: row.id.clone(),
            title: title.clone(),
            weight: row.weight.clone().unwrap_or(1.into()),
            out_of: row.out_of.clone().unwrap_or(100.into()),
            scale: None,
            children: (1..=row.items.unwrap_or(0)).map(item).collect(),
        })
    }
}

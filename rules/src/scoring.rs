//! The one scoring engine: a weighted mean up a profile's tree, in exact fractions.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Zero as _;
use scoreproof_ledger::Fraction;
use scoreproof_ledger::task::{Profile, ScoreNode};
use serde::{Deserialize, Serialize};

/// A node of a profile with its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scored {
    pub id: String,
    pub title: String,
    /// Its share of its parent.
    pub weight: Fraction,
    pub out_of: Fraction,
    /// In points, from 0 to `out_of`. `None` is no score, which is never zero.
    pub exact: Option<Fraction>,
    /// `exact` as it is printed.
    pub score: Option<String>,
    pub children: Vec<Scored>,
}

/// Scores `profile`. `given` supplies a node's points: a leaf's rating, or a value for a whole subtree.
/// A leaf without points has no score, and neither has anything above it.
pub fn fold(profile: &Profile, given: &dyn Fn(&ScoreNode) -> Option<Fraction>) -> Scored {
    fold_node(&profile.root, 1.into(), profile.decimals, given)
}

fn fold_node(
    node: &ScoreNode,
    weight: Fraction,
    decimals: u32,
    given: &dyn Fn(&ScoreNode) -> Option<Fraction>,
) -> Scored {
    // Fractions are dear to reduce, and siblings mostly share a weight and a scale. So each run of them is taken as one.
    let alike =
        || node.children.chunk_by(|one, other| (&one.weight, &one.out_of) == (&other.weight, &other.out_of));
    let total: BigRational = alike().map(|run| &run[0].weight.0 * BigInt::from(run.len())).sum();
    let (mut children, mut mean) = (Vec::new(), (!node.children.is_empty()).then(BigRational::zero));
    for run in alike() {
        let (share, first) = (&run[0].weight.0 / &total, children.len());
        children.extend(run.iter().map(|child| fold_node(child, Fraction(share.clone()), decimals, given)));
        if !share.is_zero() {
            let points: Option<BigRational> =
                children[first..].iter().map(|child| Some(&child.exact.as_ref()?.0)).sum();
            mean = mean.zip(points).map(|(mean, points)| mean + points / &run[0].out_of.0 * share);
        }
    }
    let exact = given(node).or_else(|| Some(Fraction(mean? * &node.out_of.0)));
    let score = exact.as_ref().map(|exact| match node.scale.and_then(|_| exact.to_decimal()) {
        Some(rating) => rating.to_string(),
        None => exact.rounded(decimals),
    });
    Scored {
        id: node.id.clone(),
        title: node.title.clone(),
        weight,
        out_of: node.out_of.clone(),
        exact,
        score,
        children,
    }
}

impl Scored {
    pub fn find(&self, id: &str) -> Option<&Self> {
        self.path_to(id).pop()
    }

    /// The nodes from this one down to `id`; empty if it is not below.
    pub fn path_to(&self, id: &str) -> Vec<&Self> {
        if self.id == id {
            return vec![self];
        }
        let below = self.children.iter().map(|child| child.path_to(id)).find(|path| !path.is_empty());
        below.map(|path| [vec![self], path].concat()).unwrap_or_default()
    }
}

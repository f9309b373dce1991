//! Inspect's built-in metrics, as of its version 0.3.299.

use std::collections::BTreeMap;

use super::reduce::to_float;
use super::sample::{Sample, Score, is_unscored};
use crate::results::figures::{self, Recomputed, mean};
use crate::results::json::{Json, JsonExt as _};

/// A value that a metric sees, with the first epoch that went into it.
#[derive(Clone)]
pub(super) struct Scored<'a> {
    pub value: Json,
    pub sample: &'a Sample,
    pub score: Option<&'a Score>,
}

pub(super) struct Metric<'a> {
    pub name: &'a str,
    pub parameters: &'a Json,
    /// Which of its values is meant, for a metric that gives several.
    pub part: &'a str,
}

impl<'a> Metric<'a> {
    /// A metric that is another's parameter.
    fn inner(parameter: &'a Json, part: &'a str) -> Self {
        let name = parameter.at("name").text().unwrap_or("?");
        Self {
            name: name.strip_prefix("inspect_ai/").unwrap_or(name),
            parameters: parameter.at("params"),
            part,
        }
    }

    pub fn of(&self, scored: &[Scored]) -> Recomputed {
        if ["to_float", "value_to_float"].iter().any(|key| !self.parameters.at(key).is_null()) {
            return Recomputed::Unsupported("it converts scores with a function of the task's own".into());
        }
        let values: Vec<f64> = scored.iter().map(|scored| to_float(&scored.value)).collect();
        let spread = |statistic: fn(&[f64]) -> f64| if values.len() < 2 { 0.0 } else { statistic(&values) };
        let tokens = || scored.iter().filter_map(|scored| scored.score).filter(|score| score.tokens > 0.0);
        let value = match (self.name, self.parameters.at("cluster").text()) {
            ("accuracy" | "mean", _) => mean(&values),
            ("stderr", None) => spread(figures::standard_error),
            ("stderr", Some(key)) => return clustered_error(scored, key, mean(&values)),
            ("std", _) => spread(|values| figures::sample_variance(values).sqrt()),
            ("var", _) => spread(figures::sample_variance),
            ("bootstrap_stderr" | "bootstrap_std", _) => {
                return figures::bootstrap(
                    &values,
                    self.parameters.at("num_samples").number().unwrap_or(1000.0),
                    mean,
                );
            }
            ("perplexity_per_token", _) => (-tokens().map(|score| score.log_probability).sum::<f64>()
                / tokens().map(|score| score.tokens).sum::<f64>())
            .exp(),
            ("perplexity_per_seq", _) => {
                mean(&tokens().map(|score| -score.log_probability / score.tokens).collect::<Vec<_>>()).exp()
            }
            ("frequency", _) => {
                let count = scored.iter().filter(|scored| scored.value.spelled() == self.part).count() as f64;
                let share = self.parameters.at("normalize").number() != Some(0.0);
                return Recomputed::Value(if share { count / scored.len().max(1) as f64 } else { count });
            }
            ("grouped", _) => return self.grouped(scored),
            ("aggregate", _) => return self.aggregate(scored),
            (other, _) => {
                return Recomputed::Unsupported(format!("the metric `{other:.60}` is not known here"));
            }
        };
        Recomputed::Value(if scored.is_empty() { f64::NAN } else { value })
    }

    fn grouped(&self, scored: &[Scored]) -> Recomputed {
        let text = |key, default| self.parameters.at(key).text().unwrap_or(default);
        let inner = Self::inner(self.parameters.at("metric"), self.part);
        let groups = match partition(scored, text("group_key", "")) {
            Ok(groups) => groups,
            Err(missing) => return missing,
        };
        if self.part == text("all_label", "all") && self.parameters.at("all").number() != Some(0.0) {
            if text("all", "samples") == "samples" {
                return inner.of(scored);
            }
            let values: Option<Vec<f64>> = groups.values().map(|group| inner.of(group).value()).collect();
            return values.map_or(
                Recomputed::Unsupported("it averages a metric that cannot be recomputed".into()),
                |values| Recomputed::Value(mean(&values)),
            );
        }
        let found = groups.iter().find(|(name, _)| {
            text("name_template", "{group_name}").replace("{group_name}", name) == self.part
        });
        found.map_or(
            Recomputed::Unsupported(format!("no group of samples is called `{:.60}`", self.part)),
            |(_, group)| inner.of(group),
        )
    }

    /// Another metric, of one key of dict scores.
    fn aggregate(&self, scored: &[Scored]) -> Recomputed {
        let key = self.parameters.at("key").text().unwrap_or_default();
        let value = |whole: &Json| match whole.at(key) {
            Json::Null if self.parameters.at("on_missing").text() == Some("zero") => Some(Json::Int(0)),
            value => Some(value.clone()).filter(|value| !is_unscored(value)),
        };
        let picked: Vec<Scored> = scored
            .iter()
            .filter_map(|scored| Some(Scored { value: value(&scored.value)?, ..*scored }))
            .collect();
        Self::inner(self.parameters.at("agg"), self.part).of(&picked)
    }
}

fn partition<'a>(scored: &[Scored<'a>], key: &str) -> Result<BTreeMap<&'a str, Vec<Scored<'a>>>, Recomputed> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for scored in scored {
        let missing =
            || Recomputed::Incomplete(format!("{} has no short metadata `{key}`", scored.sample.label()));
        groups.entry(scored.sample.metadata(key).ok_or_else(missing)?).or_default().push(scored.clone());
    }
    Ok(groups)
}

fn clustered_error(scored: &[Scored], key: &str, mean: f64) -> Recomputed {
    let clusters = match partition(scored, key) {
        Ok(clusters) => clusters,
        Err(missing) => return missing,
    };
    let deviations = clusters
        .values()
        .map(|cluster| cluster.iter().map(|scored| to_float(&scored.value) - mean).sum::<f64>());
    let (squares, count) =
        (deviations.map(|deviation| deviation * deviation).sum::<f64>(), clusters.len() as f64);
    Recomputed::Value(match clusters.len() {
        0 => f64::NAN,
        1 => 0.0,
        _ => (squares * count / (count - 1.0)).sqrt() / scored.len() as f64,
    })
}

//! The rating rule of `wrap`, from options or from a file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use scoreproof_ledger::event::RatingRule;
use scoreproof_ledger::{At as _, Fraction};
use scoreproof_rules::external::Rule;
use serde::Deserialize;

use crate::failure::{Failure, Result};

#[derive(Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Scoring by a judge's replies")]
pub struct Options {
    /// The model whose replies hold the ratings, as the requests name it
    #[arg(long, value_name = "MODEL")]
    #[serde(alias = "judge_model")]
    judge_model: Option<String>,
    /// Where a reply has its rating: a pattern with one group, or a JSON pointer such as /score
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    rating: Option<String>,
    /// What a rating in words is worth, such as CORRECT=1
    #[arg(long, value_name = "LABEL=VALUE", value_delimiter = ',')]
    #[serde(skip)]
    label: Vec<String>,
    #[arg(skip)]
    labels: BTreeMap<String, toml::Value>,
    /// Take the pattern's last match in a reply, not its first
    #[arg(long)]
    last: bool,
    /// Text that only the judge's requests hold, where the system uses the judge's model too
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[serde(alias = "judge_prompt")]
    judge_prompt: Option<String>,
    /// A TOML file with any of these settings, and a table `labels`
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    rule: Option<PathBuf>,
}

impl Options {
    /// `None` where no setting is given.
    pub fn rule(self) -> Result<Option<RatingRule>> {
        const EXAMPLE: &str = r"for example: --judge-model gpt-5.5 --rating 'Rating: (\d+)'";
        let file = match &self.rule {
            Some(path) => {
                toml::from_str(std::fs::read_to_string(path).at(path)?.trim_start_matches('\u{feff}'))
                    .map_err(|error| {
                        Failure::new(format!("{}: {error}", path.display())).hint(
                    r"a rule file has lines such as judge-model = 'gpt-5.5' and rating = 'Rating: (\d+)'",
                )
                    })?
            }
            None => Self::default(),
        };
        let stored = file.labels.iter().map(|(label, value)| {
            format!("{label}={}", value.as_str().map_or_else(|| value.to_string(), Into::into))
        });
        let label = |pair: String| {
            let read = pair.rsplit_once('=').and_then(|(label, value)| {
                Some((label.trim().to_owned(), value.trim().parse::<Fraction>().ok()?))
            });
            read.ok_or_else(|| {
                Failure::new(format!("`{pair}` gives no label a number"))
                    .hint("for example: --label CORRECT=1 --label WRONG=0")
            })
        };
        let labels: BTreeMap<_, _> = stored.chain(self.label).map(label).collect::<Result<_>>()?;
        let (judge_prompt, last) =
            (self.judge_prompt.or(file.judge_prompt).filter(|text| !text.is_empty()), self.last || file.last);
        let rule = match (self.judge_model.or(file.judge_model), self.rating.or(file.rating)) {
            (Some(judge_model), Some(rating)) => {
                RatingRule { rules: Rule::VERSION, judge_model, judge_prompt, rating, last, labels }
            }
            (None, None) if labels.is_empty() && judge_prompt.is_none() && !last && self.rule.is_none() => {
                return Ok(None);
            }
            _ => {
                return Err(Failure::new("a rating rule needs both --judge-model and --rating").hint(EXAMPLE));
            }
        };
        Rule::new(&rule)
            .map_err(|why| Failure::new(format!("the rating rule is of no use: {why}")).hint(EXAMPLE))?;
        Ok(Some(rule))
    }
}

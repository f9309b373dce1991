//! Holds published figures against scores that were computed from samples: one number, or a leaderboard.

use std::collections::BTreeMap;
use std::path::Path;

use num_traits::ToPrimitive as _;
use scoreproof_ledger::{BlobId, Fraction};
use scoreproof_rules::external::{External, Main};
use scoreproof_rules::words::{count, figure, name_key};

use crate::error::At as _;
use crate::printed::{Place, Printed};
use crate::table::{self, Row, Table, column_key};
use crate::{Audit, Check, Fault, Result, Source, Verdict};

/// Headings that stand for whatever the main score is.
const GENERAL: [&str; 8] = ["score", "scores", "result", "accuracy", "acc", "rating", "resolved", "winrate"];
/// So do these, unless they sum up other columns.
const SUMMARIES: [&str; 4] = ["mean", "average", "avg", "overall"];

fn is_general(key: &str) -> bool {
    GENERAL.contains(&key) || SUMMARIES.contains(&key)
}

/// One run that a row could be about.
pub(crate) struct Entry<'a> {
    /// What a reader knows it by.
    label: String,
    /// What its system may be called, the surest first.
    names: Vec<String>,
    task: &'a str,
    /// The error says why it gives no score, or leaves open which one counts.
    main: std::result::Result<&'a Main, &'a str>,
    /// Scores under different rules are never averaged.
    rule: Option<&'a str>,
    content: Option<BlobId>,
    /// A ledger names every run, so a row stands for them all. A folder may hold any others.
    is_registered: bool,
}

impl<'a> Entry<'a> {
    /// `None` for a run that showed nothing to choose by.
    pub fn of_run(run: &'a External) -> Option<Self> {
        let main = run.open_choice.as_deref().map(Err).or(run.ranked().map(Ok))?;
        let (label, names, rule) =
            (format!("run {}", run.run.short()), vec![name_key(&run.system)], run.rule.as_deref());
        Some(Self { label, names, task: &run.task, main, rule, content: run.content, is_registered: true })
    }

    fn of_source(source: &'a Source) -> Vec<Self> {
        let (path, is_sole) = (Path::new(&source.path), source.scores.len() == 1);
        let content = is_sole.then(|| BlobId::of_file(path).ok()).flatten();
        let places =
            || path.file_stem().into_iter().chain(path.iter().rev().skip(1).take(3)).filter(|_| is_sole);
        let entry = |score: &'a crate::Score| Self {
            label: source.path.clone(),
            names: places()
                .map(|part| name_key(&part.to_string_lossy()))
                .chain(score.system.iter().map(|name| name_key(name)))
                .collect(),
            task: &score.task,
            main: Ok(&score.main),
            rule: None,
            content,
            is_registered: false,
        };
        source.scores.iter().map(entry).collect()
    }
}

/// `value` as `printed` has it, as it is or as a fraction or a percentage, and whether it prints like that.
fn on_scale(printed: &Printed, value: f64, margin: f64) -> (f64, bool) {
    let [own, half] = [&printed.value, &printed.unit()].map(|ratio| ratio.to_f64().unwrap_or(f64::NAN));
    let fits = [true, value.abs() <= 1.0, value.abs() > 1.0 && printed.decimals >= 2 && !printed.percent];
    let scales = [1.0, 100.0, 0.01].into_iter().zip(fits).filter_map(|(scale, fits)| fits.then_some(scale));
    let holds = |scale: f64| (value * scale - own).abs() <= half / 2.0 + margin * scale + 1e-9 * own.abs();
    let distance = |scale: &f64| if holds(*scale) { 0.0 } else { (value * scale / own).abs().ln().abs() };
    let scale = scales.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(1.0);
    (value * scale, holds(scale))
}

fn check(printed: &Printed, place: Place, main: &Main, how: &str) -> Check {
    let holds = |value: f64| on_scale(printed, value, main.margin).1;
    let found = |value: f64, verdict, how: String| {
        let value: Option<Fraction> = figure(on_scale(printed, value, 0.0).0).parse().ok();
        Check {
            recomputed: value.map(|value| value.rounded(printed.decimals)),
            verdict,
            ..printed.unchecked(place, how)
        }
    };
    let is_precise =
        printed.text.trim_start_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count() >= 3;
    if main.value.is_nan() {
        found(main.value, Verdict::Unsupported, "it is not recomputed here".into())
    } else if holds(main.value) {
        Check { exact: main.exact.clone(), ..found(main.value, Verdict::Match, how.into()) }
    } else if let Some((way, value)) = main.variants.iter().find(|(_, value)| holds(*value)) {
        found(*value, Verdict::Match, format!("{how}, {way}; otherwise {}", figure(main.value)))
    } else if let Some((name, _)) = main.others.iter().find(|(_, value)| is_precise && holds(*value)) {
        found(
            main.value,
            Verdict::Unsupported,
            format!("{how}; the printed figure is its {name}, which is not its main score"),
        )
    } else if is_precise && [10.0, 0.1].iter().any(|scale| holds(main.value * scale)) {
        found(main.value, Verdict::Unsupported, format!("{how}; the printed figure may be on another scale"))
    } else if let Some((why, _)) =
        main.doubts.iter().find(|(_, value)| value.is_none_or(|value| on_scale(printed, value, 0.0).1))
    {
        found(main.value, Verdict::Unsupported, format!("{how}; {why}"))
    } else {
        found(main.value, Verdict::Mismatch, how.into())
    }
}

impl Audit {
    /// Holds `number` against the main score of its one run, or of any one system in its one file.
    pub fn expect(&mut self, number: &str) -> Result<()> {
        let printed = table::figure(number).map_err(|why| Fault::Expected(why).at("--expect"))?;
        let [source] = &mut self.sources[..] else {
            let why = format!("one figure cannot stand for {}", count(self.sources.len(), "result file"));
            return Err(Fault::Expected(why).at("--expect"));
        };
        let table = source.checks.first().map_or("expected".into(), |check| check.table.clone());
        let place = |row| Place { table: &table, row, column: "expected" };
        let each = source.scores.iter().map(|score| {
            let how =
                format!("the {} of {}", score.main.metric, score.system.as_deref().unwrap_or("its samples"));
            check(&printed, place(&score.main.metric), &score.main, &how)
        });
        let best = each.rev().max_by_key(|check| check.verdict);
        source.checks.insert(
            0,
            best.unwrap_or_else(|| printed.unchecked(place("score"), "its files establish no score".into())),
        );
        Ok(())
    }

    /// Holds the tables at `path` against the scores of its result files.
    pub fn hold_against(&mut self, path: &Path) -> Result<()> {
        let entries = Vec::from_iter(self.sources.iter().flat_map(Entry::of_source));
        let mut found = Source::new(path, "table", Vec::new(), Vec::new());
        let tables = table::read(path, &crate::read_small(&crate::Store::Disk, path)?)?;
        for table in &tables {
            hold(table, &entries, &mut found);
        }
        if found.checks.is_empty() {
            return Err(no_rows(&tables[0])).at(&tables[0].place);
        }
        self.sources.push(found);
        Ok(())
    }
}

pub(crate) fn no_rows(table: &Table) -> Fault {
    let titles = Vec::from_iter(table.columns.iter().map(|column| &*column.title).take(20));
    Fault::NoEntries(format!(
        "no row names a system that is here under a column that names its task or metric (the columns: {})",
        titles.join(", ")
    ))
}

/// The figure that a column of that title gives of `entry`. `is_sole` where the table has no other column of figures.
fn figure_of(entry: &Entry, title: &str, is_sole: bool) -> Option<std::result::Result<Main, String>> {
    let key = column_key(title);
    let is_own = !key.is_empty() && (key == column_key(entry.task) || is_general(&key)) || is_sole;
    let Ok(main) = entry.main else {
        return entry.main.err().filter(|_| is_own).map(|why| Err(format!("{}: {why}", entry.label)));
    };
    let other = main.others.iter().find(|(name, _)| column_key(name) == key && key != column_key(entry.task));
    let names_main = key == column_key(&main.metric) || other.is_none() && is_own;
    let (samples, others) = (Vec::new(), Vec::new());
    match other {
        _ if names_main => Some(Ok(Main {
            samples,
            others,
            variants: main.variants.clone(),
            doubts: main.doubts.clone(),
            metric: main.metric.clone(),
            stated: None,
            exact: main.exact.clone(),
            ..*main
        })),
        Some((metric, value)) => Some(Ok(Main {
            metric: metric.clone(),
            value: *value,
            doubts: main.doubts.clone(),
            margin: main.margin,
            ..Main::default()
        })),
        None => None,
    }
}

/// Whether the column `title`, among `titles`, can hold nothing but a figure of `entry`.
fn is_about(entry: &Entry, title: &str, titles: &[&str]) -> bool {
    let (key, task) = (column_key(title), column_key(entry.task));
    let is_named = |title: &str| {
        let (key, others) = (column_key(title), entry.main.iter().flat_map(|main| &main.others));
        let mut names = others.map(|(name, _)| name).chain(entry.main.iter().map(|main| &main.metric));
        names.any(|name| column_key(name) == key)
    };
    // Beside the scores of other tasks, it is their average.
    let is_average =
        || SUMMARIES.contains(&&*key) && titles.iter().any(|other| *other != title && !is_named(other));
    !task.is_empty() && key.contains(&task) || !is_average() && (is_named(title) || is_general(&key))
}

/// The entries whose surest name is in the row.
fn entries_of<'a>(row: &Row, entries: &'a [Entry]) -> Vec<&'a Entry<'a>> {
    let cells = Vec::from_iter(
        row.key.iter().chain([&row.key.join(" ")]).map(|cell| name_key(cell)).filter(|key| !key.is_empty()),
    );
    let sureness = |entry: &Entry| {
        entry.names.iter().position(|name| cells.contains(name)).map(|place| place + 1 == entry.names.len())
    };
    let surest = entries.iter().filter_map(sureness).min();
    entries.iter().filter(|entry| surest.is_some() && sureness(entry) == surest).collect()
}

/// Adds the checks of `table` to `found`. It adds none if the table is about nothing here.
pub(crate) fn hold(table: &Table, entries: &[Entry], found: &mut Source) {
    let columns = Vec::from_iter((0..table.columns.len()).filter(|column| table.columns[*column].numeric));
    let figures = Vec::from_iter(columns.iter().map(|column| table.readable(*column)));
    let titles = Vec::from_iter(columns.iter().map(|column| &*table.columns[*column].title));
    let title = column_key(&table.name);
    let tasks = entries.iter().map(|entry| column_key(entry.task));
    let table_task = tasks.filter(|task| !task.is_empty() && title.contains(task)).max_by_key(String::len);
    let has_several_tasks = entries.iter().any(|entry| entry.task != entries[0].task);
    let (mut checks, mut unknown, mut used, mut rows_by_file) =
        (Vec::new(), Vec::new(), vec![false; columns.len()], BTreeMap::new());
    for (at, row) in table.rows.iter().enumerate().filter(|(_, row)| !row.mean) {
        let of_system = entries_of(row, entries);
        let before = checks.len();
        for (place, printed) in
            figures.iter().enumerate().filter_map(|(place, column)| Some((place, column[at].as_ref()?)))
        {
            let column = &table.columns[columns[place]].title;
            let is_task = |task: &String| entries.iter().any(|entry| column_key(entry.task) == *task);
            let task = [column]
                .into_iter()
                .chain(&row.key)
                .map(|word| column_key(word))
                .find(is_task)
                .or(table_task.clone());
            let of_task = of_system
                .iter()
                .filter(|entry| task.as_ref().is_none_or(|task| column_key(entry.task) == *task));
            let given = Vec::from_iter(
                of_task.filter_map(|entry| Some((*entry, figure_of(entry, column, columns.len() == 1)?))),
            );
            let Some((first, _)) = given.first() else { continue };
            used[place] = true;
            let mut check = of_runs(printed, Place { table: &table.name, row: &row.label, column }, &given);
            if check.verdict == Verdict::Mismatch && task.is_none() && has_several_tasks {
                check.verdict = Verdict::Incomplete;
                check.how += &format!(
                    "; nothing says that the table is about {}, of the several tasks here",
                    first.task
                );
            }
            if check.verdict == Verdict::Mismatch && !is_about(first, column, &titles) {
                check.verdict = Verdict::Incomplete;
                check.how += "; the column's title may mean another figure";
            }
            checks.push((first.is_registered, check));
            for (entry, _) in &given {
                let (other, file) = rows_by_file.entry(entry.content).or_insert((&row.label, &entry.label));
                let same =
                    format!("{other} and {} have the same file: {file} and {}", row.label, entry.label);
                if entry.content.is_some()
                    && **other != row.label
                    && **file != entry.label
                    && !found.notes.contains(&same)
                {
                    found.notes.push(same);
                }
            }
        }
        unknown.extend((checks.len() == before).then_some(row));
    }
    if checks.is_empty() {
        return;
    }
    // A leaderboard may print another figure under a familiar heading, such as one adjusted for style.
    let is_other_figure = table.columns.iter().any(|column| {
        let own =
            checks.iter().filter(|(is_registered, check)| !is_registered && check.column == column.title);
        let differing = own.clone().filter(|(_, check)| check.verdict == Verdict::Mismatch).count();
        differing >= 5 && 2 * differing > own.count()
    });
    for (_, check) in
        checks.iter_mut().filter(|(_, check)| is_other_figure && check.verdict == Verdict::Mismatch)
    {
        check.verdict = Verdict::Unsupported;
        check.how += "; most rows differ, so the table may give other figures";
    }
    found.checks.extend(checks.into_iter().map(|(_, check)| check));
    let absent = |row: &&Row| {
        Check::incomplete(
            &table.name,
            &row.label,
            "every figure",
            "-".into(),
            "no result here is of this system".into(),
        )
    };
    found.checks.extend(unknown.iter().map(absent));
    let unused = Vec::from_iter(
        columns.iter().zip(used).filter(|(_, used)| !used).map(|(column, _)| &*table.columns[*column].title),
    );
    found.notes.extend(
        (!unused.is_empty())
            .then(|| format!("{}: these columns are not checked: {}", table.name, unused.join(", "))),
    );
}

/// A cell stands for the mean of all its runs, never for the one that suits it best.
fn of_runs(printed: &Printed, place: Place, given: &[(&Entry, std::result::Result<Main, String>)]) -> Check {
    let mains = match given.iter().map(|(_, main)| main.as_ref()).collect::<std::result::Result<Vec<_>, _>>()
    {
        Ok(mains) => mains,
        Err(why) => return printed.unchecked(place, why.clone()),
    };
    let (first, how) = (given[0].0, |(entry, _): &(&Entry, _)| entry.label.clone());
    if given.iter().any(|(entry, _)| entry.task != first.task) {
        return printed.unchecked(place, "this system has results on several tasks; name the task in the column, the row or the table's file name".into());
    } else if given
        .iter()
        .zip(&mains)
        .any(|((entry, _), main)| (entry.rule, &main.metric) != (first.rule, &mains[0].metric))
    {
        return printed.unchecked(place, "this system was scored on this task under several rules".into());
    } else if let [only] = mains[..] {
        return check(printed, place, only, &format!("the {} of {}", only.metric, first.label));
    }
    let value = mains.iter().map(|main| main.value).sum::<f64>() / mains.len() as f64;
    let mean = Main {
        value,
        margin: mains[0].margin,
        doubts: mains.iter().flat_map(|main| main.doubts.clone()).collect(),
        ..Main::default()
    };
    let mut whole = check(printed, place, &mean, &format!("the mean of {}", count(mains.len(), "run")));
    if whole.verdict == Verdict::Mismatch {
        let alone = given
            .iter()
            .zip(&mains)
            .find(|(_, main)| check(printed, place, main, "").verdict == Verdict::Match);
        whole.how.extend(alone.map(|(run, _)| format!("; {} alone would give the printed figure", how(run))));
        if !first.is_registered {
            (whole.verdict, whole.how) =
                (Verdict::Incomplete, whole.how + "; nothing says which of them the row is about");
        }
    }
    whole
}

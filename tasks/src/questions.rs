//! A table of questions and answers, as what a stage is given and the items that rate it.

use serde_json::json;

use super::format::{DimensionTable, EvaluatorFile, StageTable};
use super::package::Named;
use super::problem::{Place, Problems};
use super::source::{Source, clean_path};
use super::{EVALUATOR, Schema, document, schema};

/// What the columns may be headed, in any case. Only the first may be absent.
const COLUMNS: [&[&str]; 3] = [
    &["id", "name"],
    &["question", "questions", "input", "prompt"],
    &["answer", "answers", "expected", "target"],
];

struct Question {
    id: String,
    text: String,
    answer: String,
    line: usize,
}

impl Question {
    fn output(&self) -> String {
        format!("submission/answers/{}.md", self.id)
    }
}

/// `None` unless that separator gives it a header.
fn rows(text: &str, separator: u8) -> Option<Vec<Question>> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    let mut records =
        reader.into_records().flatten().filter(|record| record.iter().any(|cell| !cell.is_empty()));
    let (id, question, answer) = records.find_map(|header| {
        let [id, question, answer] =
            COLUMNS.map(|names| header.iter().position(|title| names.contains(&&*title.to_lowercase())));
        Some((id, question?, answer?))
    })?;
    let row = |(record, number): (csv::StringRecord, usize)| {
        let cell = |column| record.get(column).unwrap_or_default().to_owned();
        let line = record.position().map_or(1, |position| position.line() as usize);
        Question {
            id: id.map_or(format!("q{number}"), cell),
            text: cell(question),
            answer: cell(answer),
            line,
        }
    };
    Some(records.zip(1..).map(row).collect())
}

/// The file of questions without their answers, and a dimension for each. `None` if the stage has none.
pub(super) fn read(
    source: &Source,
    stage: &StageTable,
    problems: &mut Problems,
) -> Option<(Named, Vec<DimensionTable>)> {
    let at = stage.at.key("questions");
    let is_hidden = |path: String| match scoreproof_ledger::tree::is_within(&path, EVALUATOR) {
        true => Ok(path),
        false => Err(format!("`{path}` holds answers, so it must be under {EVALUATOR}/")),
    };
    let path = problems.ok(&at, clean_path(stage.questions.as_ref()?).and_then(is_hidden))?;
    let text = problems.ok(&at, source.text(&path))?;
    let found = b",;\t"
        .iter()
        .find_map(|separator| rows(&text, *separator))
        .filter(|questions| !questions.is_empty());
    let questions = problems.ok(
        &Place::new(&path, 1),
        found.ok_or("it needs a header with `question` and `answer`, and a row for each"),
    )?;
    let places = Vec::from_iter(questions.iter().map(|question| Place::new(&path, question.line)));
    problems.require_unique("question", questions.iter().map(|question| &*question.id).zip(&places));
    let (mut given, mut dimensions, schema) =
        (csv::Writer::from_writer(Vec::new()), Vec::new(), schema(Schema::Evaluator));
    given.write_record(["id", "question"]).ok()?;
    for (question, place) in questions.iter().zip(&places) {
        if question.text.is_empty() || question.answer.is_empty() {
            problems.add(place, "a row needs both a question and an answer");
        }
        given.write_record([&question.id, &question.text]).ok()?;
        let dimension = json!({
            "id": format!("{}.{}", stage.id, question.id.replace('.', "-")),
            "stage": stage.id,
            "title": question.text,
            "only": [question.output()],
            "scale": { "max": 1, "step": 1 },
            "item": [{
                "id": "answer",
                "title": question.text,
                "criterion": format!("It agrees with the expected answer, which is: {}", question.answer),
                "anchors": ["It is missing, or differs in substance.", "It says the same, in any words."],
                "checks": [{ "check": "contains", "path": question.output(), "text": question.answer }],
            }],
        });
        let file = toml::to_string(&json!({ "dimension": [dimension] })).expect("it is plain data");
        dimensions.extend(document::read::<EvaluatorFile>(&path, &file, &schema, problems)?.dimension);
    }
    Some((
        Named { path: "inputs/questions.csv".into(), bytes: given.into_inner().ok()?, named_at: at },
        dimensions,
    ))
}

//! The files of a package as people write them. The comments here become the JSON Schema's descriptions.

use schemars::{JsonSchema, json_schema};
use scoreproof_ledger::event::Gate;
use scoreproof_ledger::task::{ClaimKind, ClaimOutcome, Comparison, MetricKind, Mode, PdfHandling, Role};
use scoreproof_ledger::{Fraction, NumberError};
use serde::Deserialize;

use super::problem::Place;

#[derive(Clone, Copy, Debug)]
pub enum Schema {
    /// `task.toml`
    Task,
    /// Each TOML file under `evaluator/`.
    Evaluator,
}

pub fn schema(which: Schema) -> serde_json::Value {
    match which {
        Schema::Task => schemars::schema_for!(TaskFile).into(),
        Schema::Evaluator => schemars::schema_for!(EvaluatorFile).into(),
    }
}

/// Defines a TOML table that knows its place.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($(#[$meta])* pub $field: $type,)*
            #[serde(rename = "@")]
            #[schemars(skip)]
            #[allow(dead_code, reason = "some tables can hold no fault of meaning")]
            pub at: Place,
        }
    };
}

/// Gives one of the ledger's enums a schema.
macro_rules! choice {
    ($($name:ident: $($variant:ident)|+;)*) => {$(
        impl Variants for $name {
            const ALL: &[Self] = &[$(Self::$variant),+];
        }
    )*};
}

pub(super) trait Variants: serde::Serialize + Sized + 'static {
    const ALL: &[Self];
}

choice! {
    Mode: EndToEnd | Stagewise;
    ClaimKind: Method | Empirical;
    ClaimOutcome: Supported | Mixed | Failed;
    Role: Quality | Completion | Analysis;
    Comparison: AtLeast | AtMost | Above | Below;
    MetricKind: R2 | MeanAbsoluteError | Accuracy;
    PdfHandling: Native | Text;
    Gate: ForbiddenSource | ReferenceLeak | TestProtocol | FabricatedExecution | SessionMismatch
        | UnsupportedClaim | ResultInconsistency | PaperClaimExpansion;
    CheckKind: Exists | Section | Contains | Value | Metric | Agree | Cites | Setting | Runs;
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Choice<T>(pub T);

impl<T: Variants> JsonSchema for Choice<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        std::any::type_name::<T>().rsplit(':').next().unwrap_or_default().into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "enum": T::ALL })
    }
}

/// An exact number: 3, 0.25, 1e-5, "30%" or "1/3".
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(extend("type" = ["string", "number"]))]
pub(super) struct Number(pub String);

impl Number {
    pub fn exact(&self) -> Result<Fraction, NumberError> {
        self.0.parse()
    }
}

table! {
    /// A scoreproof task: what the system under evaluation is given and asked for.
    TaskFile {
        /// Names the task in tables.
        name: String,
        /// The research topic, which the system sees.
        title: String,
        /// A built-in scoring profile, a TOML file in the package, or `own` for equal stages of any names. Default: researchflow.
        profile: Option<String>,
        /// Default: both.
        #[serde(default)] modes: Vec<Choice<Mode>>,
        /// Bundles carry the evaluator's text, because it is no secret.
        public: Option<bool>,
        /// Shown beside every score until a person signs the task off.
        #[serde(default)] model_written: bool,
        /// A caveat that is shown beside every score.
        notice: Option<String>,
        /// Any secret text. It keeps withheld wording from being confirmed by guessing.
        #[serde(default)] salt: String,
        /// From 2 on, the salt also goes into labels, programs and answers, and runs refuse all that `task check` does. Default: 1.
        format: Option<u32>,
        /// The last day on which a permitted source may have appeared, as YYYY-MM-DD.
        literature_cutoff: Option<String>,
        /// Public keys of people whose findings count towards the official score.
        #[serde(default)] reviewers: Vec<String>,
        /// A logged test access without its configuration and its result raises a flag.
        #[serde(default)] full_test_log: bool,
        /// The research brief. Default: brief.md.
        brief: Option<String>,
        /// A file or folder with the paper template.
        template: Option<String>,
        suite: Option<SuiteTable>,
        judge: Option<JudgeTable>,
        resources: Option<ResourcesTable>,
        network: Option<NetworkTable>,
        data: Option<DataTable>,
        /// In the order of work. A task may use only some of its profile's stages.
        stage: Vec<StageTable>,
    }
}

table! {
    /// The benchmark that the task belongs to. `leaderboard` then shows means over its tasks.
    SuiteTable {
        name: String,
        /// The same in every variant of the task. Default: the task's name.
        member: Option<String>,
        theme: Option<String>,
        /// What an ablation changes.
        variant: Option<String>,
        /// How many tasks the whole benchmark has.
        size: Option<u32>,
    }
}

table! {
    /// The judge whose first evaluation gives the official score.
    JudgeTable {
        /// checks, openai:MODEL, anthropic:MODEL or claude-code:MODEL. Default: checks.
        pinned: Option<String>,
        /// The only gates that the judge may use, and that detectors may trigger. Default: all.
        gates: Option<Vec<Choice<Gate>>>,
        /// A file to use as the system prompt.
        prompt: Option<String>,
        /// A file to use as the request for the one format repair.
        repair_prompt: Option<String>,
        max_output_tokens: Option<u32>,
        /// The reasoning effort, in the provider's own words.
        effort: Option<String>,
        /// Sent only to OpenAI-compatible servers.
        temperature: Option<Number>,
        /// How many turns of a call may use the read-only tools. With 0, none are offered.
        tool_turns: Option<u32>,
        /// How much of the expected artifacts is quoted in a call's first turn.
        inline_bytes: Option<u32>,
        /// A bound on each rationale or other text in a reply, for small models.
        rationale_characters: Option<u32>,
        /// A bound on each list in a reply, for small models. Not every provider takes it.
        list_entries: Option<u32>,
        /// Whether a PDF is sent as a file or as its extracted text.
        pdf: Option<Choice<PdfHandling>>,
    }
}

table! {
    /// What a run may use.
    ResourcesTable {
        #[serde(default)] gpus: u32,
        gpu_memory_mib: Option<u32>,
        /// Tells the system what is installed.
        environment: Option<String>,
    }
}

table! {
    /// What a system may reach over the network. Runs then go through the gateway.
    NetworkTable {
        /// The system reaches only its model's API and the filtered literature search.
        #[serde(default)] confine: bool,
        /// What a confined system also reaches, unfiltered, such as "pypi.org", "*.hf.co" or "host:8443".
        #[serde(default)] hosts: Vec<String>,
        /// The only models that a system may call. Default: each system's own.
        #[serde(default)] models: Vec<String>,
    }
}

table! {
    /// Large assets, which `task data` freezes by size and SHA-256.
    DataTable {
        /// A Markdown file that describes the data to the system.
        card: Option<String>,
        /// Where the assets are on this machine. It is no part of the task's id.
        folder: Option<String>,
    }
}

table! {
    /// A stage of the profile. What is left out comes from the profile's defaults.
    StageTable {
        id: String,
        /// Wall-clock time, such as "90m" or "4h".
        budget: Option<String>,
        /// The stage's goal, procedure and completion condition.
        instructions: Option<String>,
        /// Added after the instructions.
        notes: Option<String>,
        /// A file with the anchor paper's output for this stage. Later stagewise runs are given it.
        answer: Option<String>,
        /// More files or folders that this stage is given.
        #[serde(default)] inputs: Vec<String>,
        /// A table under evaluator/ with the columns `question` and `answer`. The stage is given the questions, and each answer is rated in a call of its own.
        questions: Option<String>,
        outputs: Option<Vec<OutputTable>>,
        /// The stage is given the data card.
        data_card: Option<bool>,
        /// The stage is given the data assets.
        data: Option<bool>,
        /// The stage is given the paper template.
        template: Option<bool>,
        /// Experiments run here: the system records its claims, and the judge also reads `work` and the logs.
        executes: Option<bool>,
    }
}

table! {
    /// The defaults that a profile has for its stages.
    StageDefaults {
        stage: Vec<StageTable>,
    }
}

table! {
    /// A file or folder to hand in.
    OutputTable {
        /// Starts with submission/.
        path: String,
        #[serde(default)] purpose: String,
        /// The terminal check accepts a run without it.
        #[serde(default)] optional: bool,
    }
}

table! {
    /// What only the evaluator sees. Split it over any number of files under evaluator/.
    EvaluatorFile {
        #[serde(default)] forbidden: Vec<ForbiddenTable>,
        #[serde(default)] claim: Vec<ClaimTable>,
        #[serde(default)] reference: Vec<ReferenceTable>,
        #[serde(default)] dimension: Vec<DimensionTable>,
    }
}

table! {
    /// The anchor paper, its code or its checkpoints. No input may name them, and no system may use them.
    ForbiddenTable {
        #[serde(default)] title: String,
        /// The gateway also knows the paper by this text, in any version and under any title.
        #[serde(default, rename = "abstract")] summary: String,
        /// arXiv ids, DOIs and addresses.
        #[serde(default)] identifiers: Vec<String>,
        /// Other words that would give it away in an input, such as its method's name.
        #[serde(default)] names: Vec<String>,
    }
}

table! {
    /// A claim that the research must establish.
    ClaimTable {
        id: String,
        kind: Choice<ClaimKind>,
        statement: String,
        /// What evidence makes the claim met.
        criterion: String,
        #[serde(default)] depends_on: Vec<String>,
        /// Extrapolations that the claim does not license.
        #[serde(default)] not_licensed: Vec<String>,
        /// How it came out in the paper-derived results. Default: supported.
        outcome: Option<Choice<ClaimOutcome>>,
        /// The criterion's numeric parts. Code evaluates them too, and flags a verdict that disagrees.
        #[serde(default)] measure: Vec<MeasureTable>,
    }
}

table! {
    /// Holds if, on each slice, `of` `is` `times` × each of `against` + `threshold`.
    MeasureTable {
        /// Phrases, one of which the recorded metric's name must match.
        metric: Vec<String>,
        /// Phrases for its split. Default: any.
        #[serde(default)] split: Vec<String>,
        /// One phrase for each slice. Default: the mean over all slices.
        #[serde(default)] slices: Vec<String>,
        /// Phrases for the name of the numeric factor. Default: any.
        #[serde(default)] factor: Vec<String>,
        /// each, lowest, highest, best, slope, smallest-step, level: N, share: N or named: PHRASE | PHRASE.
        of: String,
        is: Choice<Comparison>,
        /// Default: 1.
        times: Option<Number>,
        /// Quantities, written as for `of`.
        #[serde(default)] against: Vec<String>,
        /// Default: 0.
        threshold: Option<Number>,
    }
}

table! {
    /// Something that the anchor paper establishes, which items are judged against.
    ReferenceTable {
        id: String,
        text: String,
        /// Where the paper or its code supports it.
        #[serde(default)] evidence: Vec<String>,
    }
}

table! {
    /// A group of items in one stage. Its scale, artifacts, facets and anchors are their defaults.
    DimensionTable {
        id: String,
        title: Option<String>,
        /// Default: the part of the id before its first dot.
        stage: Option<String>,
        /// Its share of the stage. Default: the profile's, or else equal shares.
        weight: Option<Number>,
        /// Its items each rate one claim in this way, and every claim has one.
        role: Option<Choice<Role>>,
        /// Dimensions of a stage with the same name here share a judge call.
        call: Option<String>,
        /// The judge sees these paths and nothing else, in a call of its own.
        only: Option<Vec<String>>,
        scale: Option<ScaleTable>,
        #[serde(default)] artifacts: Vec<String>,
        #[serde(default)] facets: Vec<String>,
        #[serde(default)] anchors: Vec<String>,
        /// Code rates its items by their checks, even where a model is the judge.
        #[serde(default)] computed: bool,
        #[serde(default)] worksheet: Vec<WorksheetTable>,
        #[serde(default)] item: Vec<ItemTable>,
    }
}

table! {
    /// A table that a model fills in before it rates the dimension. It is part of the record.
    WorksheetTable {
        /// Unique in the task.
        id: String,
        /// What to make a row for.
        instructions: String,
        /// It has exactly one row.
        #[serde(default)] single: bool,
        /// The full ids of the items that a veto in any row zeroes.
        #[serde(default)] zeroes: Vec<String>,
        column: Vec<ColumnTable>,
    }
}

table! {
    /// One cell of each row of a worksheet.
    ColumnTable {
        id: String,
        /// What goes in it.
        asks: String,
        /// Default: any text.
        #[serde(default)] choices: Vec<String>,
        /// The choices that are a veto.
        #[serde(default)] vetoes: Vec<String>,
    }
}

table! {
    /// The multiples of step from min up to max. A rating is worth its share of max.
    ScaleTable {
        /// Default: 0.
        min: Option<Number>,
        max: Number,
        /// Default: 1.
        step: Option<Number>,
    }
}

table! {
    /// One thing that is rated.
    ItemTable {
        /// It follows the dimension's id and a dot. Default: the claim's id.
        id: Option<String>,
        title: Option<String>,
        /// The required claim that it is about.
        claim: Option<String>,
        criterion: String,
        /// Ids of the reference entries that it is judged against.
        #[serde(default)] cites: Vec<String>,
        /// Where its evidence is expected. Default: what its checks read, or else the stage's outputs.
        #[serde(default)] artifacts: Vec<String>,
        /// What the judge must consider. They are not sub-weights.
        #[serde(default)] facets: Vec<String>,
        /// What each rating means, from the lowest to the highest.
        #[serde(default)] anchors: Vec<String>,
        /// Its share of the dimension. Default: equal shares.
        weight: Option<Number>,
        scale: Option<ScaleTable>,
        /// The `checks` judge gives the share of these that pass, rounded down onto the scale.
        #[serde(default)] checks: Vec<CheckTable>,
        /// Code rates it by its checks, even where a model is the judge.
        #[serde(default)] computed: bool,
    }
}

#[derive(Clone, Copy, Debug, serde::Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CheckKind {
    Exists,
    Section,
    Contains,
    Value,
    Metric,
    Agree,
    Cites,
    Setting,
    Runs,
}

table! {
    /// Something that code can decide from the frozen files.
    CheckTable {
        check: Choice<CheckKind>,
        /// The file to look at, from the workspace's root.
        path: String,
        /// section: a Markdown heading that must have text under it.
        heading: Option<String>,
        /// contains: words that the file must hold.
        text: Option<String>,
        /// value: a JSON pointer to a number that the system wrote.
        pointer: Option<String>,
        /// metric: what to compute from the predictions.
        metric: Option<Choice<MetricKind>>,
        /// metric: a CSV file under evaluator/ with the true values.
        labels: Option<String>,
        /// metric: other predictions, whose metric is subtracted.
        minus: Option<String>,
        /// value and metric: how the number must compare with the threshold.
        is: Option<Choice<Comparison>>,
        threshold: Option<Number>,
        /// agree: the other table of numbers.
        with: Option<String>,
        /// agree: the largest difference allowed.
        tolerance: Option<Number>,
        /// cites: the title of a work that the bibliography must hold.
        title: Option<String>,
        /// setting: a key of the JSON file, however it is spelled.
        name: Option<String>,
        /// setting: the number or one-word name that it must have.
        value: Option<String>,
        /// setting: how many times larger or smaller a number may be. Default: 1.
        factor: Option<Number>,
        /// setting: WORKSHEET/COLUMN, where the judge names the key if the file has none called `name`.
        key_in: Option<String>,
        /// setting: WORKSHEET/COLUMN, whose choices run from nothing to all, for a value that is not plainly the same.
        nearness_in: Option<String>,
        /// runs: WORKSHEET/COLUMN, where the judge names the only tests that count.
        counted_in: Option<String>,
        /// runs: so many passed tests earn it all. Default: all that it plans.
        enough: Option<u32>,
        /// runs: a program on PATH and its arguments. It prints TAP, with the plan first.
        #[serde(default)] command: Vec<String>,
        /// runs: the files under evaluator/ that it needs.
        #[serde(default)] files: Vec<String>,
        /// runs: its time limit. Default: 600.
        seconds: Option<u32>,
    }
}

impl TaskFile {
    /// A package in format 1 keeps its id, and runs as it always did.
    pub(crate) fn is_format_1(&self) -> bool {
        self.format < Some(2)
    }

    pub(crate) fn salts_files(&self) -> bool {
        self.public != Some(true) && !self.is_format_1()
    }
}

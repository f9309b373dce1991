//! The formulas of an audit file, parsed.

use scoreproof_ledger::Fraction;

use crate::possible::Ratio;

const MAX_BYTES: usize = 2000;
const MAX_DEPTH: usize = 32;
/// From the loosest binding to the tightest. Longer operators stand before their prefixes.
const OPERATORS: [&[(&str, Operator)]; 3] = [
    &[
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("==", Operator::Equal),
        ("<", Operator::Below),
        (">", Operator::Above),
    ],
    &[("+", Operator::Plus), ("-", Operator::Minus)],
    &[("*", Operator::Times), ("/", Operator::Over)],
];

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Plus,
    Minus,
    Times,
    Over,
    Below,
    AtMost,
    Equal,
    AtLeast,
    Above,
}

#[derive(Debug)]
pub(super) enum Formula {
    Number(Ratio),
    /// Values that the audit file gives by name.
    Named(String),
    Cells(Cells),
    /// Operands of one precedence, from left to right.
    Chain(Box<Self>, Vec<(Operator, Self)>),
    /// `over` names the one key that the function runs along.
    Call {
        function: String,
        arguments: Vec<Self>,
        over: Option<String>,
    },
}

/// `table[column, row, !row]`.
#[derive(Debug)]
pub(super) struct Cells {
    pub table: String,
    pub column: String,
    pub filters: Vec<String>,
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("a formula has at most {MAX_BYTES} characters"));
        }
        let mut parser = Parser { rest: text, depth: 0 };
        let formula = parser.chain(0)?;
        if parser.rest.trim().is_empty() { Ok(formula) } else { Err(parser.expected("an operator")) }
    }

    /// The first table that it names.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Number(_) | Self::Named(_) => None,
            Self::Cells(cells) => Some(&cells.table),
            Self::Chain(first, rest) => {
                first.table().or_else(|| rest.iter().find_map(|(_, operand)| operand.table()))
            }
            Self::Call { arguments, .. } => arguments.iter().find_map(Self::table),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn chain(&mut self, level: usize) -> Result<Formula, String> {
        let Some(operators) = OPERATORS.get(level) else {
            self.depth += 1;
            let operand = if self.depth > MAX_DEPTH {
                Err(format!("it nests more than {MAX_DEPTH} deep"))
            } else {
                self.operand()
            };
            self.depth -= 1;
            return operand;
        };
        let (first, mut rest) = (self.chain(level + 1)?, Vec::new());
        while let Some((_, operator)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            rest.push((*operator, self.chain(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Formula::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self) -> Result<Formula, String> {
        if self.eat("-") {
            let operand = self.chain(OPERATORS.len())?;
            return Ok(Formula::Chain(
                Box::new(Formula::Number(Ratio::default())),
                vec![(Operator::Minus, operand)],
            ));
        }
        if self.eat("(") {
            let inner = self.chain(0)?;
            return self.close(inner);
        }
        let word = self.take(|character| !character.is_alphanumeric() && !"_.".contains(character));
        if word.is_empty() {
            Err(self.expected("a number, a function or `table[column]`"))
        } else if word.starts_with(|character: char| character.is_ascii_digit()) {
            word.parse().map(|Fraction(number)| Formula::Number(number)).map_err(|error| error.to_string())
        } else if self.eat("[") {
            self.cells(word)
        } else if self.eat("(") {
            let mut arguments = vec![self.chain(0)?];
            while self.eat(",") {
                arguments.push(self.chain(0)?);
            }
            let over = self.eat("over ").then(|| self.take(|character| character == ')').into());
            self.close(Formula::Call { function: word.into(), arguments, over })
        } else {
            Ok(Formula::Named(word.into()))
        }
    }

    fn cells(&mut self, table: &str) -> Result<Formula, String> {
        let mut names = Vec::new();
        while names.is_empty() || self.eat(",") {
            let quoted = self.eat("\"");
            names.push(
                self.take(|character| if quoted { character == '"' } else { ",]".contains(character) })
                    .to_owned(),
            );
            self.eat("\"");
        }
        if !self.eat("]") {
            return Err(self.expected("`]`"));
        }
        Ok(Formula::Cells(Cells { table: table.into(), column: names.remove(0), filters: names }))
    }

    fn close(&mut self, formula: Formula) -> Result<Formula, String> {
        if self.eat(")") { Ok(formula) } else { Err(self.expected("`)`")) }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.trim_start().strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (taken, rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        self.rest = rest;
        taken.trim_end()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest:.30}`"),
        }
    }
}

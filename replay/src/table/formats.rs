//! Tables as CSV, Markdown and LaTeX. In each of them, recorded text stays text.

use super::{Cell, Column, Table, unicode};

/// Always one rectangle. Several tables share it: a first column names each row's table.
pub fn csv(tables: &[Table]) -> String {
    let several = tables.len() > 1;
    let mut header: Vec<&str> = several.then_some("Table").into_iter().collect();
    let mut places = Vec::new();
    for table in tables {
        let mut own = Vec::new();
        for column in &table.columns {
            let free = |place: &usize| header[*place] == column.title && !own.contains(place);
            let place = (usize::from(several)..header.len()).find(free).unwrap_or(header.len());
            header.extend((place == header.len()).then_some(&*column.title));
            own.push(place);
        }
        places.push(own);
    }
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    let mut write = |record: Vec<String>| writer.write_record(record).expect("records have one length");
    if !tables.is_empty() {
        write(header.iter().map(|title| no_formula(title)).collect());
    }
    for (table, places) in tables.iter().zip(places) {
        for row in &table.rows {
            let mut record = vec![String::new(); header.len()];
            if several {
                record[0] = no_formula(&table.title);
            }
            for (cell, place) in row.cells.iter().zip(&places).filter(|(cell, _)| !cell.is_blank()) {
                record[*place] =
                    if cell.value.is_some() { cell.text.clone() } else { no_formula(&cell.text) };
            }
            write(record);
        }
    }
    String::from_utf8(writer.into_inner().expect("memory takes any write")).expect("cells are text")
}

/// A spreadsheet would run text that starts like a formula.
fn no_formula(text: &str) -> String {
    let active = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if active { format!("'{text}") } else { text.into() }
}

pub fn markdown(tables: &[Table]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let cell = |cell: &Cell| {
        let text = if cell.value.is_some() { cell.text.clone() } else { markdown_text(&cell.text) };
        if cell.strong { format!("**{text}**") } else { text }
    };
    let one = |table: &Table| {
        let columns = table.columns.iter();
        let mut text = format!("### {}\n\n", markdown_text(&table.title));
        text += &line(columns.clone().map(|column| markdown_text(&column.title)).collect());
        text += &line(columns.map(|column| if column.numeric { "--:" } else { "---" }.into()).collect());
        text.extend(table.rows.iter().map(|row| line(row.cells.iter().map(cell).collect())));
        text.extend(table.notes.iter().map(|note| format!("\n{}\n", markdown_text(note))));
        text
    };
    tables.iter().map(one).collect::<Vec<_>>().join("\n")
}

fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        escaped.extend(r"\`*_[]<>|&~$#".contains(character).then_some('\\'));
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// Each is a `table` float. They need the `booktabs` and `adjustbox` packages.
pub fn latex(tables: &[Table]) -> String {
    // The braces keep a first cell that starts with `[` or `*` from being read as an option of the line before.
    let line = |cells: Vec<String>| format!("{{}}{} \\\\\n", cells.join(" & "));
    let cell = |cell: &Cell| match cell.strong {
        true => format!("\\textbf{{{}}}", latex_text(&cell.text)),
        false => latex_text(&cell.text),
    };
    let one = |table: &Table| {
        let sides: String =
            table.columns.iter().map(|column| if column.numeric { 'r' } else { 'l' }).collect();
        let remarks = table.legend().into_iter().chain(table.notes.iter().cloned());
        let caption = remarks.fold(format!("{}.", table.title), |caption, remark| caption + " " + &remark);
        let mut text = format!("\\begin{{table}}\n\\centering\n\\caption{{{}}}\n", latex_text(&caption));
        text += &format!(
            "\\begin{{adjustbox}}{{max width=\\linewidth}}\n\\begin{{tabular}}{{{sides}}}\n\\toprule\n"
        );
        text += &latex_groups(&table.columns);
        text += &line(table.columns.iter().map(|column| latex_text(column.heading())).collect());
        for rows in table.rows.chunk_by(|above, below| above.summary == below.summary) {
            text += "\\midrule\n";
            text.extend(rows.iter().map(|row| line(row.cells.iter().map(cell).collect())));
        }
        text + "\\bottomrule\n\\end{tabular}\n\\end{adjustbox}\n\\end{table}\n"
    };
    let floats = Vec::from_iter(tables.iter().map(one)).join("\n");
    format!("% \\usepackage{{booktabs,adjustbox}}\n{}{floats}", unicode::definitions(&floats))
}

fn latex_groups(columns: &[Column]) -> String {
    let (mut headings, mut rules, mut before) = (Vec::new(), String::new(), 0);
    for span in columns.chunk_by(|left, right| left.group == right.group) {
        let title = latex_text(span[0].group.as_deref().unwrap_or_default());
        if span[0].group.is_some() {
            rules += &format!("\\cmidrule(lr){{{}-{}}}", before + 1, before + span.len());
        }
        headings.push(format!("\\multicolumn{{{}}}{{c}}{{{title}}}", span.len()));
        before += span.len();
    }
    if rules.is_empty() { rules } else { format!("{} \\\\\n{rules}\n", headings.join(" & ")) }
}

fn latex_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\\' => escaped += "\\textbackslash{}",
            '^' => escaped += "\\textasciicircum{}",
            '~' => escaped += "\\textasciitilde{}",
            '<' => escaped += "\\textless{}",
            '>' => escaped += "\\textgreater{}",
            '|' => escaped += "\\textbar{}",
            '–' => escaped += "--",
            '≥' => escaped += "$\\geq$",
            '{' | '}' | '$' | '&' | '#' | '_' | '%' => escaped.extend(['\\', character]),
            _ => escaped.push(if character.is_control() { ' ' } else { character }),
        }
    }
    escaped
}

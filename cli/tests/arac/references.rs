//! Reference recall: what counts as citing a title.

use std::collections::BTreeSet;

use scoreproof_rules::judge::checks::citations::{MAX_ENTRIES, Matcher};
use serde_json::json;

use crate::lab::TITLES;

fn cited(text: &str) -> Vec<usize> {
    let found: BTreeSet<usize> =
        Matcher::new(TITLES).read(text).into_iter().map(|(title, _)| title).collect();
    found.into_iter().collect()
}

fn title_case(title: &str) -> String {
    let capital = |word: &str| {
        word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
    };
    title.split(' ').map(capital).collect::<Vec<_>>().join(" ")
}

/// `title` as a citation in one of [`STYLES`] styles. The authors are placeholders.
pub fn citation(title: &str, style: usize) -> String {
    let title = title.trim_end_matches('.');
    let (capitals, upper) = (title_case(title), title.to_uppercase());
    match style % STYLES {
        0 => format!(
            "- Author, A., & Other, B. (2021). {title}. Journal of Machine Learning Research, 22(4), 1-9."
        ),
        1 => format!("[7] A. Author and B. Other, “{capitals},” in Proc. CVPR, 2020, pp. 1–9."),
        2 => format!(
            "3. Ann Author, Bo Other, et al. {}. arXiv preprint arXiv:2101.00001, 2021.",
            title.to_lowercase()
        ),
        3 => format!(
            "* Author, A., Other, B.: {capitals}. In: Advances in Neural Information Processing Systems 34 (2021)"
        ),
        4 => format!("- **{capitals}** — Author et al., ICLR 2024"),
        5 => format!("[2] A. Author, B. Other, {title}, Neural Networks 12 (2019) 1–9."),
        6 => format!("- [{upper}](https://example.org/paper) (Author, 2022)"),
        7 => format!("| 4 | Author et al. | {capitals} | NeurIPS |"),
        8 => format!("Author A, Other B (2018) {title}. Machine Learning, 8, 279-292"),
        _ => format!("- Author, A. (2020) '{capitals}', Nature, 5(1).\n  It is relevant."),
    }
}

pub const STYLES: usize = 10;

#[test]
fn bibtex_markdown_and_json_give_the_same_recall() {
    let bibtex = r#"
        @String{venue = "Sand dunes"}
        @InProceedings{a, booktitle = {Sand Dunes}, TITLE = {Sorting {P}ebbles by
            their {Rolling} Speed}, author = {A. Author}}
        @article(b, title = "On the {S}chr{\"o}dinger Bridge between Two Beaches", journal = venue)
        @misc{c, title={Pebble-2.5: A Technical Report}} @misc{d, title = {Another work}}"#;
    let markdown = "# References\n\n1. A. Author. *Sorting pebbles by their\n   rolling speed*. 2020.\n\
                    2. On the Schrodinger bridge between two beaches (2021)\n3. PEBBLE 2.5 - A TECHNICAL REPORT\n4. Another work";
    let wrapped = "A. Author. Sorting pebbles by\ntheir rolling speed. 2020.\n\nOn the Schro\u{308}dinger bridge between two beaches\nPebble-2.5: a technical report";
    let objects = json!({ "title": "My list", "references": [{ "Title": TITLES[0], "venue": TITLES[3] }, { "title": TITLES[1] }, { "title": TITLES[2] }] });
    let group = json!({ "title": "Stones", "works": [{ "title": TITLES[0], "references": [] }, { "title": TITLES[1], "keywords": [TITLES[3]] }] });
    let groups =
        json!({ "title": "Related work", "entries": [group, { "title": TITLES[2], "references": 42 }] });
    let lines =
        TITLES[..3].iter().map(|title| json!({ "title": title }).to_string() + "\n").collect::<String>();
    let strings = format!("\u{feff}```json\n{}\n```\n", json!(TITLES[..3]));
    let bracketed = format!("[CLS] is no label\n{}", TITLES[..3].join("\n"));
    for text in [
        bibtex,
        &bracketed,
        markdown,
        &markdown.replace('\n', "\r\n"),
        wrapped,
        &objects.to_string(),
        &groups.to_string(),
        &lines,
        &strings,
    ] {
        assert_eq!(cited(text), [0, 1, 2], "{text}");
    }
}

#[test]
fn every_style_of_citation_counts() {
    for style in 0..STYLES {
        let list: Vec<String> = TITLES.iter().map(|title| citation(title, style)).collect();
        assert_eq!(cited(&list.join("\n")), [0, 1, 2, 3], "{list:?}");
    }
}

#[test]
fn a_longer_title_or_a_journal_does_not_pass_for_a_reference() {
    let others = [
        "A. Author. Sand dunes of the north. 2020.",
        "A. Author. Sand dunes: a survey. 2020.",
        "A. Author. Pebble-2.6: a technical report.",
        "A. Author. Another work. Sand Dunes, 8(3), 2020.",
        "We were sorting pebbles by their rolling speed all day",
    ];
    assert_eq!(cited(&others.join("\n")), [0; 0]);
}

#[test]
fn one_giant_line_or_one_title_many_times_gains_nothing() {
    assert_eq!(cited(&TITLES.join(". ")).len(), 1);
    assert_eq!(cited(&json!([TITLES.join(". ")]).to_string()).len(), 1);
    assert_eq!(cited(&format!("{}\n", TITLES.join(". ")).repeat(10)).len(), 1);
    assert_eq!(cited(&TITLES.join(". ").repeat(5_000)), [0; 0]);
    // Nor do repeats use up the room for other entries.
    assert_eq!(cited(&(format!("- {}\n", TITLES[0]).repeat(MAX_ENTRIES + 1) + "- " + TITLES[3])), [0, 3]);
    let dump: String = (0..MAX_ENTRIES).map(|number| format!("- Work {number}\n")).collect();
    assert_eq!(cited(&(dump + "- " + TITLES[3])), [0; 0]);
    let packed: String =
        (0..40).map(|line| format!("- {}\n", format!("Work {line}. ").repeat(2_000))).collect();
    assert_eq!(cited(&(packed + "- " + TITLES[3])), [0; 0]);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_text_cites_more_titles_than_it_has_entries(text in r#"(@a\{|title=|Sand dunes|[\\{}"é“.,\n \[\]-]|\PC){0,40}"#) {
        let mut matcher = Matcher::new(TITLES);
        let found: BTreeSet<usize> = matcher.read(&text).into_iter().map(|(title, _)| title).collect();
        proptest::prop_assert!(found.len() <= matcher.entries());
    }
}

use std::path::Path;

use rayon::prelude::*;
use regex::Regex;

use crate::reader::Reader;
use crate::{arac, project, samples};

fn pages() -> Vec<String> {
    let names = project().join("docs").read_dir().unwrap().map(|found| found.unwrap().file_name());
    let pages = names.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    pages.chain(["README.md", "CHANGELOG.md"].map(Into::into)).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(project().join(path)).unwrap()
}

/// Gives the reader what the page takes for granted.
fn prepare(reader: &mut Reader, page: &str) {
    let bundle = "scoreproof demo --out theirs; mv theirs/evidence.zip theirs/trust.policy .";
    let own_run = "scoreproof run demo --agent scripted-careful";
    let script = match page {
        "docs/verifying.md" => format!(
            "{bundle}; cp evidence.zip last-year.zip; mkdir handed-over; scoreproof init
             scoreproof key policy | grep ^log >>trust.policy"
        ),
        "docs/judging.md" => format!("{bundle}; {own_run}"),
        "docs/publishing.md" | "docs/witnesses.md" => own_run.into(),
        "docs/auditing.md" => {
            reader.write("logs/log.eval", samples::eval(&samples::inspect()));
            reader.write("table2.csv", read("fixtures/published/researchflow-table2.csv"));
            format!("{bundle}; scoreproof leaderboard evidence.zip --table scores --format csv >scores.csv")
        }
        "docs/tasks.md" => {
            reader.write("paper.pdf", crate::support::pdf("Synthetic."));
            reader.write("paper-repo/model.py", "GAIN = 1\n");
            return;
        }
        "docs/wrap.md" => {
            reader.write("log.json", samples::text(&samples::inspect()));
            reader.enter(
                "scoreproof import log.json --system model-a; scoreproof import log.json --system model-b",
            );
            reader.enter(own_run);
            "scoreproof judge RUN".into()
        }
        "docs/spint.md" => own_run.into(),
        "docs/arac.md" => {
            arac::paper(reader, "../ARAC-Bench/LLM/paper_2", "credit assignment");
            for file in ["papers/one/paper.md", "papers/one/review.md", "topic.md"] {
                reader.write(file, "Synthetic text on credit assignment.");
            }
            own_run.into()
        }
        _ => return,
    };
    reader.enter(&script);
}

#[test]
fn the_commands_on_each_page_work_in_their_order() {
    let follow = |page: String| {
        let mut reader = Reader::new();
        prepare(&mut reader, &page);
        reader.follow(&page)
    };
    assert!(pages().into_par_iter().map(follow).sum::<usize>() > 70);
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|letter| letter.is_alphanumeric() || " -".contains(*letter));
        kept.collect::<String>().trim().replace(' ', "-").to_lowercase()
    };
    for page in pages() {
        assert!(page == "README.md" || read("README.md").contains(&format!("({page})")), "{page}");
        for found in link.captures_iter(&read(&page)) {
            let target = if found[1].is_empty() {
                page.clone().into()
            } else {
                Path::new(&page).with_file_name(&found[1])
            };
            let has = |wanted: &str| {
                read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            let holds =
                project().join(&target).exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str()));
            assert!(holds, "{page}: {}", &found[0]);
        }
    }
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let printed = crate::support::User::new().run(&["demo"]).exits(0).stdout;
    let readme = read("README.md");
    let shown = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    shown.lines().for_each(|line| assert!(printed.contains(line), "{line}"));
}

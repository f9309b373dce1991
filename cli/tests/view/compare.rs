use serde_json::json;

use crate::lab::{Grid, Lab};
use crate::support::User;
use crate::support::mock_judge::MockJudge;

#[test]
fn a_strangers_second_opinion_is_compared_from_two_bundles() {
    let official = |item: &str| if item.starts_with("S5") { 4 } else { 2 };
    let lab = Lab::new();
    let run = lab.judged(lab.script("system", official));
    lab.user.run(&["compare", &run]).exits(3).says("no second opinion");
    lab.user.json(&["export", "--out", "first.zip", "--disclose"]);
    let first = lab.user.path("first.zip").display().to_string();

    let stranger = User::new();
    stranger.json(&["init"]);
    stranger.json(&["import", &first]);
    let server = MockJudge::rating(move |item| match item {
        "S5.completion.5" => 1,
        "S1.sets.1" => 3,
        item => official(item),
    });
    let second = stranger.json(&["judge", &run, "--judge", "openai:other", "--base-url", &server.url]);
    stranger.json(&["review", "spot-check", &run, "S1.sets.1", "0", "--note", "Synthetic note"]);
    stranger.json(&["export", "--out", "second.zip", "--disclose"]);

    let evaluation = second["evaluation"].as_str().unwrap();
    let pair = stranger.json(&["compare", &first, "second.zip", &run, evaluation]);
    assert_eq!(
        (&pair["items"], &pair["equal"], &pair["difference"]),
        (&json!(99), &json!(97), &json!("-13/16"))
    );
    assert_eq!(
        pair["differences"],
        json!([{ "item": "S5.completion.5", "a": "4", "b": "1" }, { "item": "S1.sets.1", "a": "2", "b": "3" }])
    );
    assert_eq!(pair["flips"], json!([{ "claim": "E1", "a": "met", "b": "unmet" }]));
    assert_eq!(
        (&pair["a"]["standing"], &pair["b"]["standing"]),
        (&json!("official"), &json!("second-opinion"))
    );
    // Σ(a − b)² is 10, and by chance 99 × (840 + 830) − 2 × 272 × 270, over 99.
    assert!((pair["kappa"].as_f64().unwrap() - (1.0 - 990.0 / 18450.0)).abs() < 1e-12, "{}", pair["kappa"]);
    let checks = Grid::all(&pair).into_iter().find(|grid| grid.id == "spot-checks").unwrap();
    assert_eq!(checks.rows[0][3..], ["0", "2", "3", "Synthetic note"]);

    assert_eq!(stranger.json(&["compare", &first, "second.zip"])["pairs"][0]["flips"], pair["flips"]);
    let second = stranger.path("second.zip").display().to_string();
    lab.user.run(&["compare", &run, "--with", &second]).exits(0).says("Verdicts that flip").says("-0.8");
    let board = lab.user.json(&["leaderboard", &first, &second]);
    assert_eq!(board["workflows"][0]["exact"], pair["a"]["exact"]);
}

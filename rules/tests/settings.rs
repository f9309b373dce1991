//! Which hyperparameters code can compare.

use scoreproof_rules::judge::checks::Setting;

#[test]
fn only_one_number_or_one_name_is_compared_by_code() {
    let number = |text: &str| Some(Setting::Number(text.parse().unwrap()));
    let spellings = [
        ("1×10⁻⁵", "1e-5"),
        ("5 x 10^-4", "0.0005"),
        ("10^6", "1e6"),
        ("20,000", "2e4"),
        ("3.5k", "3500"),
        ("150M", "1.5e8"),
        ("25%", "0.25"),
        ("4,096", "4096"),
    ];
    for (written, meant) in spellings {
        assert_eq!(Setting::parse(written), number(meant), "{written}");
    }
    assert_eq!(Setting::parse("BF16"), Setting::parse("bfloat16"));
    for judged in [
        "32, 128",
        "1,4",
        "64,128,256",
        "512x512",
        "0.1 to 1.0",
        "[1e-5, 5e-5]",
        "Cosine decay",
        "8 16",
        "12.5 Hz",
        "32/64",
        "",
    ] {
        assert_eq!(Setting::parse(judged), None, "{judged}");
    }
}

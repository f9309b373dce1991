//! The built-in presets.

use scoreproof_runner::presets::{self, Preset, names};

#[test]
fn every_built_in_preset_loads() {
    assert!(presets::names().count() >= 7);
    for name in presets::names() {
        assert_eq!(Preset::load(name).unwrap().name, name);
    }
}

#[test]
fn every_preset_renders_a_hostile_topic_as_text() {
    let topic = "A \"topic\": {{ model }} $(exit 1)\n- two";
    for name in names() {
        let rendered = Preset::load(name).unwrap().render("Begin.", topic, "/run".as_ref(), 7200).unwrap();
        for (path, text) in rendered.files.iter().filter(|(path, _)| path.ends_with(".json")) {
            assert!(serde_json::from_str::<serde_json::Value>(text).is_ok(), "{name}: {path}");
        }
        let in_script = rendered.arguments.iter().any(|word| word.contains("$(exit 1)") && word != topic);
        assert!(!in_script, "{name} puts the topic inside another argument");
    }
}

//! Teaches pdfLaTeX the characters that it would stop at. Other engines have them, and ignore this.

use std::collections::BTreeSet;

/// LaTeX has the Latin letters up to here.
const LAST_KNOWN: char = '\u{17f}';
/// From alpha on, in Unicode's order. A capital that looks like a Latin one has no command.
const SMALL_GREEK: &str = r"\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o
    \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega";
const CAPITAL_GREEK: &str = r"A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O
    \Pi P \Sigma \Sigma T \Upsilon \Phi X \Psi \Omega";
const SYMBOLS: &str = r"≥\geq ≤\leq ≠\neq ≈\approx ∼\sim −- ∞\infty √\surd ∑\sum ∏\prod ∂\partial ∇\nabla ∈\in ∆\Delta
    ϵ\epsilon ϕ\phi ϑ\vartheta ℓ\ell ′' ↔\leftrightarrow ⇒\Rightarrow ⋅\cdot ✓\surd ₀_0 ₁_1 ₂_2 ₃_3 ⁴^4";

/// A line for each such character in `text`. A definition that the document has already is kept.
pub(super) fn definitions(text: &str) -> String {
    let define = |character: char| {
        let meaning = match in_math(character) {
            Some(math) => format!("\\ensuremath{{\\mathrm{{{math}}}}}"),
            None => format!("{{[U+{:04X}]}}", u32::from(character)),
        };
        format!(
            "\\expandafter\\providecommand\\csname u8:\\detokenize{{{character}}}\\endcsname{{{meaning}}}\n"
        )
    };
    let wide = BTreeSet::from_iter(text.chars().filter(|character| !character.is_ascii()));
    let (latin, others): (Vec<_>, Vec<_>) = wide.into_iter().partition(|character| *character <= LAST_KNOWN);
    // The default encoding lacks some, such as `ą`.
    let encoding = latin.first().map(|_| "% \\usepackage[T1]{fontenc}\n".to_owned());
    encoding.into_iter().chain(others.into_iter().map(define)).collect()
}

fn in_math(character: char) -> Option<&'static str> {
    let from = |first: char| character as usize - first as usize;
    match character {
        'α'..='ω' => SMALL_GREEK.split_whitespace().nth(from('α')),
        'Α'..='Ω' => CAPITAL_GREEK.split_whitespace().nth(from('Α')),
        _ => SYMBOLS.split_whitespace().find_map(|symbol| symbol.strip_prefix(character)),
    }
}

//! Formulas from random pieces: none panics, and a fitted one predicts the same from its file.

#[path = "../../fuzz/fuzz_targets/exercise_formula.rs"]
mod exercise_formula;
#[expect(dead_code)]
mod support;

use exercise_formula::exercise;
use proptest::prelude::*;
use support::seeded;

const VARIABLES: [&str; 18] = [
    "a",
    "b",
    "`é c`",
    "g",
    "h",
    "flag",
    ".",
    "log(a)",
    "I(a >= b)",
    "I(g != 'z')",
    "I(a * -b^2 / (1 + a))",
    "poly(a, 3)",
    "poly(b, 2, raw = TRUE)",
    "ns(b, df = 4)",
    "ns(a, knots = c(2, 3), Boundary.knots = c(1.5, 5))",
    "factor(b)",
    "factor(g, ref = 'y')",
    "sqrt(exp(b))",
];

const TOKENS: [&str; 32] = [
    "~", "<", "==", "+", "-", "*", ":", "/", "^", "(", ")", ",", "=", "`", "'", "\"", " ", "\n",
    "0", "1", "2", "1e999", ".5", "ns(", "poly(", "factor(", "offset(", "c(", "df", "ref",
    "\u{301}", "\0",
];

fn well_formed() -> impl Strategy<Value = String> {
    let variable = prop::sample::select(&VARIABLES[..]).prop_map(str::to_owned);
    variable.prop_recursive(3, 6, 2, |inner| {
        let operator = prop::sample::select(&["+", "+", "-", "*", ":", "/"][..]);
        prop_oneof![
            (inner.clone(), operator, inner.clone()).prop_map(|(a, by, b)| format!("{a} {by} {b}")),
            inner.prop_map(|inner| format!("({inner})")),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_well_formed_formula_fits(right in well_formed(), rest in "( - 1 \\+ a| \\+ offset\\(b\\))?") {
        let text = format!("log(y) ~ {right}{rest}");
        prop_assert!(exercise(&text).is_ok(), "{:?}", exercise(&text));
    }

    #[test]
    fn a_damaged_formula_fits_or_is_refused(
        right in well_formed(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, prop::sample::select(&TOKENS[..])), 1..4),
    ) {
        let mut characters: Vec<char> = format!("y ~ {right}").chars().collect();
        for (place, n_removed, token) in edits {
            let start = place.index(characters.len());
            characters.splice(start..characters.len().min(start + n_removed), token.chars());
        }
        if let Err(error) = exercise(&String::from_iter(characters)) {
            prop_assert!(matches!(error, sapwood::Error::Parameter(_) | sapwood::Error::Data(_)), "{error:?}");
        }
    }
}

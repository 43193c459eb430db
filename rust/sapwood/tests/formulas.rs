//! Formulas from random pieces: none panics, and a fitted one predicts the same from its file.

#[path = "../../fuzz/fuzz_targets/exercise_formula.rs"]
mod exercise_formula;
#[expect(dead_code)]
mod support;

use exercise_formula::exercise;
use proptest::prelude::*;
use sapwood::Error;
use support::seeded;

const VARIABLES: &[&str] = &[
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
    "splines::bs(a, knots = quantile(a, 1:2 / 3), degree = 2)",
    "bs(b, df = 5, intercept = TRUE)",
    "factor(b)",
    "factor(g, ref = 'y')",
    "factor(g, levels = c('z', 'x', 'y'), labels = c(1, 2, 1))",
    "ordered(g)",
    "(ordered(b) > 2 | !flag)",
    "cut(a, c(-Inf, 2, Inf), right = FALSE, ordered_result = TRUE)",
    "sqrt(exp(b))",
];

const TOKENS: &[&str] = &[
    "~", "<", "==", "+", "-", "*", ":", "/", "^", "(", ")", ",", "=", "`", "'", "\"", " ", "\n",
    "0", "1", "2", "1e999", ".5", "ns(", "poly(", "factor(", "offset(", "c(", "df", "ref",
    "\u{301}", "\0", "&", "|", "!", "%in%", "%%", "::", "Inf", "TRUE", "cbind(", "labels",
];

const FUNCTIONS: &[&str] = &[
    "I",
    "abs",
    "as.factor",
    "as.numeric",
    "as.ordered",
    "bs",
    "c",
    "cbind",
    "ceiling",
    "cos",
    "cut",
    "exp",
    "factor",
    "floor",
    "ifelse",
    "interaction",
    "log",
    "log10",
    "log1p",
    "log2",
    "max",
    "mean",
    "median",
    "min",
    "ns",
    "offset",
    "ordered",
    "pmax",
    "pmin",
    "poly",
    "quantile",
    "relevel",
    "round",
    "scale",
    "sd",
    "sin",
    "sqrt",
];

fn one_of(choices: &'static [&'static str]) -> impl Strategy<Value = String> + Clone {
    prop::sample::select(choices).prop_map(str::to_owned)
}

/// One of `patterns`, with its `#` and `@` replaced.
fn filled(
    patterns: &'static [&'static str],
    first: impl Strategy<Value = String>,
    second: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    (one_of(patterns), first, second)
        .prop_map(|(pattern, first, second)| pattern.replace('#', &first).replace('@', &second))
}

/// Finite in every row.
fn number() -> impl Strategy<Value = String> {
    one_of(&["a", "b", "`é c`", "flag", "as.numeric(g)"]).prop_recursive(3, 6, 2, |inner| {
        let patterns = &[
            "abs(#)",
            "sin(#)",
            "cos(pi * #)",
            "scale(#)",
            "log(1 + abs(#), 3)",
            "log2(2 + sin(#))",
            "pmin(#, @)",
            "pmax(#, 2, @)",
            "I(# - mean(@))",
            "I(# %% 2 + @ %/% 2)",
            "ifelse(# > median(#), @, 0)",
            "ifelse(g %in% c('x', 'z') & !(# < 1), #, @)",
            "as.numeric(cut(#, 3))",
        ];
        filled(patterns, inner.clone(), inner)
    })
}

fn well_formed() -> impl Strategy<Value = String> {
    let factors = &[
        "cut(#, 3)",
        "(# > @)",
        "(round(#) %in% 1:3)",
        "as.factor(# >= mean(@))",
        "interaction(g, # > 1)",
        "relevel(cut(#, 2), ref = 2)",
        "ifelse(# > @, 'more', 'less')",
    ];
    let variable = prop_oneof![2 => one_of(VARIABLES), 1 => number(), 1 => filled(factors, number(), number())];
    variable.prop_recursive(3, 6, 2, |inner| {
        let patterns = &["# + @", "# + @", "# - @", "# * @", "#:@", "#/@", "(#)", "(#)"];
        filled(patterns, inner.clone(), inner)
    })
}

/// It parses, but gives any function or operator any arguments.
fn ill_typed() -> impl Strategy<Value = String> {
    let atoms = &[
        "a",
        "b",
        "g",
        "h",
        "flag",
        "0",
        "2",
        "3",
        "'x'",
        "TRUE",
        "Inf",
        "1e300",
        "(1:3)",
        "c('x', 'y')",
    ];
    one_of(atoms).prop_recursive(3, 8, 3, |inner| {
        let arguments = prop::collection::vec(inner.clone(), 1..4);
        let call = (one_of(FUNCTIONS), arguments)
            .prop_map(|(name, all)| format!("{name}({})", all.join(", ")));
        let patterns = &["(# == @)", "(# < @)", "(# %in% @)", "(# & !@)", "(# / @)", "(#:@)"];
        prop_oneof![3 => call, 1 => filled(patterns, inner.clone(), inner)]
    })
}

fn fits_or_is_refused(text: &str) -> bool {
    matches!(exercise(text), Ok(()) | Err(Error::Parameter(_) | Error::Data(_) | Error::Formula(_)))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_well_formed_formula_fits(left in one_of(&["log(y)", "scale(y)", "cbind(y, 4 - y)"]), right in well_formed(), rest in "( - 1 \\+ a| \\+ offset\\(b\\))?") {
        let text = format!("{left} ~ {right}{rest}");
        prop_assert!(exercise(&text).is_ok(), "{:?}", exercise(&text));
    }

    #[test]
    fn a_damaged_formula_fits_or_is_refused(
        right in well_formed(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, prop::sample::select(TOKENS)), 1..4),
    ) {
        let mut characters: Vec<char> = format!("y ~ {right}").chars().collect();
        for (place, n_removed, token) in edits {
            let start = place.index(characters.len());
            characters.splice(start..characters.len().min(start + n_removed), token.chars());
        }
        prop_assert!(fits_or_is_refused(&String::from_iter(characters)));
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn any_arguments_fit_or_are_refused(right in ill_typed(), left in ill_typed()) {
        let (on_the_right, on_the_left) = (format!("y ~ {right}"), format!("{} ~ a", left.replace("(a", "(y")));
        prop_assert!(fits_or_is_refused(&on_the_right) && fits_or_is_refused(&on_the_left));
    }
}

//! Fuzzes formulas, from the parser to a saved model. `make fuzz` runs it.

#![no_main]

mod exercise_formula;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // To be refused is no fault.
    let _ = exercise_formula::exercise(text);
});

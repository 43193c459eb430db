//! Fuzzes the model loader past its checksum. `make fuzz` runs it, from the saved fixtures.

#![no_main]

mod exercise;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    exercise::exercise(file);
});

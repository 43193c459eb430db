//! The saved fixtures load, and no change to them makes the loader or a kernel panic.

#[path = "../../fuzz/fuzz_targets/exercise.rs"]
mod exercise;
#[expect(dead_code, reason = "only the dice are needed here")]
mod support;

use sapwood::{Error, Model};

fn fixtures() -> Vec<Vec<u8>> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/v1");
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sapwood"));
    paths.sort();
    assert!(paths.len() >= 11);
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

#[test]
fn every_truncation_and_changed_byte_is_refused() {
    for file in fixtures() {
        assert!(Model::from_bytes(&file).is_ok());
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1 << (at % 8);
            assert!(matches!(Model::from_bytes(&changed), Err(Error::ModelFile(_))));
            assert!(matches!(Model::from_bytes(&file[..at]), Err(Error::ModelFile(_))));
        }
    }
}

#[test]
fn changes_under_a_correct_checksum_never_panic() {
    let (mut dice, mut n_accepted, mut n_tried) = (support::Dice::new(0), 0, 0);
    for file in fixtures() {
        for _ in 0..1500 {
            let mut payload = file[24..].to_vec();
            for _ in 0..1 + dice.below(3) {
                let at = dice.below(payload.len());
                match dice.below(5) {
                    0 => drop(payload.remove(at)),
                    1 => payload.insert(at, dice.below(256) as u8),
                    2 => payload[at] = [0, 1, 127, 255][dice.below(4)],
                    3 => payload[at] = payload[at].wrapping_add(1),
                    _ => payload[at] = dice.below(256) as u8,
                }
            }
            n_accepted += usize::from(exercise::exercise(&payload));
            n_tried += 1;
        }
    }
    // Both the checks and the kernels behind them must have been reached.
    assert!(n_accepted > n_tried / 10 && n_accepted < n_tried * 9 / 10);
}

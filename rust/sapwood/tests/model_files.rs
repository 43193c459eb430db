//! The saved fixtures load, and no change to them makes the loader or a kernel panic.

#[path = "../../fuzz/fuzz_targets/exercise.rs"]
mod exercise;
#[expect(dead_code, reason = "only the dice are needed here")]
mod support;

use std::path::PathBuf;

use sapwood::ndarray::array;
use sapwood::tree::TreeParams;
use sapwood::{Control, Dataset, Error, Fit, Model};

/// Each saved file, and what this release makes of it.
fn fixtures() -> Vec<Vec<u8>> {
    let list =
        |folder: PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");
    let mut paths: Vec<_> = list(root.into()).filter(|path| path.is_dir()).flat_map(list).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sapwood"));
    paths.sort();
    assert!(paths.len() >= 46);
    let both = |path| {
        let file = std::fs::read(path).unwrap();
        let (model, note) = Model::from_bytes(&file).unwrap();
        let mut both = vec![file, model.to_bytes(&note).unwrap()];
        both.dedup();
        both
    };
    paths.iter().flat_map(both).collect()
}

#[test]
fn every_truncation_and_changed_byte_is_refused() {
    for file in fixtures() {
        assert!(Model::from_bytes(&file).is_ok());
        for at in 0..file.len() {
            let mut changed = file.clone();
            changed[at] ^= 1 << (at % 8);
            // Versions 2 and 3 are read alike, so to swap them changes no model.
            let is_harmless = at == 8 && [2, 3].contains(&changed[at]);
            assert!(is_harmless || matches!(Model::from_bytes(&changed), Err(Error::ModelFile(_))));
            assert!(matches!(Model::from_bytes(&file[..at]), Err(Error::ModelFile(_))));
        }
    }
}

#[test]
fn changes_under_a_correct_checksum_never_panic() {
    let (mut dice, mut n_accepted, mut n_tried) = (support::Dice::new(0), 0, 0);
    for file in fixtures() {
        for _ in 0..200 {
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
            n_accepted += usize::from(exercise::exercise(&[&file[..24], &payload].concat()));
            n_tried += 1;
        }
    }
    // Both the checks and the kernels behind them must have been reached.
    assert!(n_accepted > n_tried / 10 && n_accepted < n_tried * 9 / 10);
}

/// `file` with the first `old` replaced by `new`, under a correct header.
fn forge(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = file.windows(old.len()).position(|bytes| bytes == old).unwrap();
    let payload = [&file[24..at], new, &file[at + old.len()..]].concat();
    let checksum = crc32fast::hash(&payload).to_le_bytes();
    [&file[..12], &checksum, &(payload.len() as u64).to_le_bytes(), &payload].concat()
}

/// The file of a tree with three splits.
fn small_tree() -> Vec<u8> {
    let (x, y) = (array![[0.0], [1.0], [2.0], [3.0]], [0.0, 1.0, 10.0, 11.0]);
    let params = TreeParams::regressor().cp(0.0).min_samples_split(2);
    Model::from(params.fit(&Dataset::regression(&x, &y).unwrap()).unwrap()).to_bytes("").unwrap()
}

#[test]
fn only_a_stream_of_exactly_one_tree_is_accepted() {
    // The key, then a list of one chunk of eight bytes, the first of which is its encoding.
    const TAGS: &[u8] = b"tags\x91\xc4\x08\x00";
    let file = small_tree();
    let at = file.windows(TAGS.len()).position(|bytes| bytes == TAGS).unwrap();
    let old = &file[at..at + TAGS.len() + 7];
    let mut n_accepted = 0;
    for n_nodes in 0..=8 {
        for splits in 0..1 << n_nodes {
            let tags: Vec<u8> = (0..n_nodes).map(|node| (splits >> node & 1) as u8).collect();
            let new = [&b"tags\x91\xc4"[..], &[n_nodes + 1, 0], &tags].concat();
            n_accepted += usize::from(exercise::exercise(&forge(&file, old, &new)));
        }
    }
    // The third Catalan number.
    assert_eq!(n_accepted, 5);
}

#[test]
fn a_name_from_a_newer_release_is_refused() {
    let file = small_tree();
    for (old, new) in [("max_depth", "max_width"), ("decision_tree", "decision_list")] {
        let error = Model::from_bytes(&forge(&file, old.as_bytes(), new.as_bytes())).unwrap_err();
        assert!(error.to_string().contains(new) && error.to_string().contains("newer release"));
    }
}

#[test]
fn a_cancelled_save_leaves_the_old_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    std::fs::write(&path, "old").unwrap();
    let control = Control::new();
    control.cancel();
    let (model, _) = Model::from_bytes(&small_tree()).unwrap();
    assert!(matches!(model.save_with(&path, "", &control), Err(Error::Cancelled)));
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

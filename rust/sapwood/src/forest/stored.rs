//! A file holds each tree as a byte string of its own, so that threads can read them side by side.

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::predictor::Tree;

struct Encoded<'a>(&'a Tree);

impl Serialize for Encoded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&postcard::to_stdvec(self.0).map_err(serde::ser::Error::custom)?)
    }
}

pub(super) fn serialize<S: Serializer>(trees: &[Tree], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(trees.iter().map(Encoded))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Tree>, D::Error> {
    let trees = Vec::<&[u8]>::deserialize(deserializer)?.into_par_iter().map(postcard::from_bytes);
    trees.collect::<Result<_, _>>().map_err(serde::de::Error::custom)
}

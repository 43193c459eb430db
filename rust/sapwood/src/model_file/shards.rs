//! Ranges of a forest's trees as bytes, to send between the workers of a cluster.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::payload::{self, Buffer};
use super::stored::forest::StoredLeafRows;
use super::stored::predictor::StoredTree;
use crate::forest::{Forest, ForestParams, Member};
use crate::{Control, Dataset, Result};

#[derive(Serialize, Deserialize)]
struct StoredMember<'a> {
    #[serde(borrow)]
    tree: StoredTree<'a>,
    gains: Vec<(u32, f64)>,
    leaf_rows: Option<StoredLeafRows<'a>>,
}

impl<'a> StoredMember<'a> {
    fn new(member: &'a Member) -> Self {
        Self {
            tree: StoredTree::new(&member.tree),
            gains: member.gains.clone(),
            leaf_rows: member.leaf_rows.as_ref().map(StoredLeafRows::new),
        }
    }

    fn restore(self) -> Result<Member> {
        Ok(Member {
            tree: self.tree.restore()?,
            gains: self.gains,
            leaf_rows: self.leaf_rows.map(StoredLeafRows::restore).transpose()?,
            left_out: None,
        })
    }
}

impl ForestParams {
    /// Grows some of the trees, and returns them as bytes for [`Self::join_shards`] of this release.
    pub fn grow_shard(
        &self,
        data: &Dataset<'_>,
        trees: Range<usize>,
        control: &Control,
    ) -> Result<Vec<u8>> {
        let members = self.grow_members(data, trees, control)?;
        let stored: Vec<_> = members.iter().map(StoredMember::new).collect();
        let mut buffer = Buffer(Vec::new());
        payload::write(&stored, &mut buffer, control)?;
        Ok(buffer.0)
    }

    /// The forest that [`fit`](crate::Fit::fit) gives, bit for bit, from shards of all its trees in order.
    pub fn join_shards(
        &self,
        data: &Dataset<'_>,
        shards: &[&[u8]],
        control: &Control,
    ) -> Result<Forest> {
        let mut members = Vec::new();
        for shard in shards {
            for stored in super::decoder::read::<Vec<StoredMember<'_>>>(shard)? {
                control.check()?;
                members.push(stored.restore()?);
            }
        }
        self.join_members(data, members, control)
    }
}

//! All that a step of prediction usually reads: 12 bytes for a split, and none for a leaf.

use std::hint::select_unpredictable;

use fearless_simd::{Simd, f32x8, i32x8, mask32x8, prelude::*};

use super::link::Link;
use crate::MAX_COLUMNS;
use crate::runtime::vector::WIDTH;

const COLUMN_BITS: u32 = 24;
const _: () = assert!(MAX_COLUMNS <= 1 << COLUMN_BITS);
/// A split's [`tag`](super::split::tag) takes the five bits above its column.
const TAG: u32 = 31;
const CUT_APART: u32 = 1 << 29;
const BOTH_LEAVES: u32 = 1 << 30;
const LEFT_LEAF: u32 = 1 << 31;

/// In preorder one child is implied: it is the next split, or else the leaf after its sibling.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    /// The threshold as [`round_threshold`](super::rounding::round_threshold) gives it, or NaN for
    /// a list of levels or a later order of them. A rounded value above or below it settles the step; otherwise the exact
    /// [`Split`](super::Split) does.
    pub(super) threshold: f32,
    /// The column, the tag and the flags.
    bits: u32,
    /// The left child if that is a leaf, and otherwise the right.
    link: Link,
}

/// Where a split's exact threshold is kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    /// As the distance, in steps of `f64`, from the rounded one.
    NearRounded,
    /// In a list of its own, being beyond the range of `f32`.
    Apart,
}

impl Node {
    #[inline(always)]
    pub(super) fn new(
        threshold: f32,
        column: u32,
        tag: u8,
        cut: Cut,
        [left, right]: [Link; 2],
    ) -> Self {
        let flags = (u32::from(left.is_leaf()) * LEFT_LEAF)
            | (u32::from(left.is_leaf() & right.is_leaf()) * BOTH_LEAVES)
            | (u32::from(cut == Cut::Apart) * CUT_APART);
        let bits = column | (u32::from(tag) & TAG) << COLUMN_BITS | flags;
        Self { threshold, bits, link: select_unpredictable(left.is_leaf(), left, right) }
    }

    #[inline(always)]
    pub(crate) fn column(&self) -> usize {
        (self.bits & ((1 << COLUMN_BITS) - 1)) as usize
    }

    #[inline(always)]
    pub(super) fn tag(&self) -> u8 {
        (self.bits >> COLUMN_BITS & TAG) as u8
    }

    #[inline(always)]
    pub(super) fn cut(&self) -> Cut {
        if self.bits & CUT_APART == 0 { Cut::NearRounded } else { Cut::Apart }
    }

    /// `own` is the link to this split.
    #[inline(always)]
    pub(super) fn child(&self, own: Link, goes_right: bool) -> Link {
        let implied = select_unpredictable(self.bits & BOTH_LEAVES != 0, self.link, own).next();
        select_unpredictable(goes_right != (self.bits & LEFT_LEAF != 0), self.link, implied)
    }
}

/// Several nodes, one in each lane.
pub(super) struct NodeLanes<S: Simd> {
    pub(super) thresholds: f32x8<S>,
    bits: i32x8<S>,
    links: i32x8<S>,
}

impl<S: Simd> NodeLanes<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, nodes: [&Node; WIDTH]) -> Self {
        Self {
            thresholds: f32x8::load_array(simd, nodes.map(|node| node.threshold)),
            bits: i32x8::load_array(simd, nodes.map(|node| node.bits as i32)),
            links: i32x8::load_array(simd, nodes.map(|node| bytemuck::cast(node.link))),
        }
    }

    #[inline(always)]
    pub(super) fn columns(&self) -> i32x8<S> {
        self.bits & ((1 << COLUMN_BITS) - 1)
    }

    /// As [`Node::child`].
    #[inline(always)]
    pub(super) fn children(&self, own: i32x8<S>, goes_right: mask32x8<S>) -> i32x8<S> {
        let implied = (self.bits & BOTH_LEAVES as i32).simd_gt(0).select(self.links, own) + 1;
        // `LEFT_LEAF` is the sign bit.
        (goes_right ^ self.bits.simd_lt(0)).select(self.links, implied)
    }
}

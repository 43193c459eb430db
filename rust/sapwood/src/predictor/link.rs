//! How the nodes of a tree are named.

/// A split's number, or a leaf's with the top bit set.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct Link(u32);

impl Link {
    const LEAF: u32 = 1 << 31;

    #[inline(always)]
    pub(crate) fn to_split(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn to_leaf(index: usize) -> Self {
        Self(index as u32 | Self::LEAF)
    }

    #[inline(always)]
    pub(crate) fn is_leaf(self) -> bool {
        self.0 >= Self::LEAF
    }

    /// The next split after a split, or the next leaf after a leaf.
    #[inline(always)]
    pub(super) fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// [`Self::index`] for a link that is known to lead to a split.
    #[inline(always)]
    pub(crate) fn split_index(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.0 & !Self::LEAF) as usize
    }
}

/// One value for each split and each leaf, indexed by [`Link`].
#[derive(Clone, Debug, Default)]
pub(crate) struct ByNode<T> {
    pub(crate) splits: Vec<T>,
    pub(crate) leaves: Vec<T>,
}

impl<T> ByNode<T> {
    pub(crate) fn map<U>(&self, convert: impl Fn(&T) -> U) -> ByNode<U> {
        ByNode {
            splits: self.splits.iter().map(&convert).collect(),
            leaves: self.leaves.iter().map(&convert).collect(),
        }
    }
}

impl<T> std::ops::Index<Link> for ByNode<T> {
    type Output = T;

    #[inline]
    fn index(&self, link: Link) -> &T {
        if link.is_leaf() { &self.leaves[link.index()] } else { &self.splits[link.index()] }
    }
}

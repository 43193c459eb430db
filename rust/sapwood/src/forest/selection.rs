//! Finds quantiles of a mixture of sorted leaves by bisection, without merging them.

use super::leaf_rows::SortedLeaf;

/// A level that the distribution reaches but for rounding counts as reached.
const REACHED: f64 = 1.0 - 1e-12;

/// Those members of one leaf that are still in question; never none.
#[derive(Clone, Copy)]
struct Window {
    leaf: u32,
    start: u32,
    end: u32,
}

/// The scratch space of one thread.
#[derive(Default)]
pub(super) struct Selection {
    /// A stack, with a run of windows for each step of the bisection.
    windows: Vec<Window>,
    cuts: Vec<u32>,
}

/// One row's leaves, and the sorted targets that their positions refer to.
#[derive(Clone, Copy)]
pub(super) struct Mixture<'a> {
    pub(super) leaves: &'a [SortedLeaf<'a>],
    pub(super) targets: &'a [f64],
}

impl Selection {
    /// `levels` rise, and each names the place in `quantiles` for its own.
    pub(super) fn run(
        &mut self,
        mixture: Mixture<'_>,
        levels: &[(f64, usize)],
        quantiles: &mut [f64],
    ) {
        let whole = |(leaf, members): (u32, &SortedLeaf<'_>)| Window {
            leaf,
            start: 0,
            end: members.positions.len() as u32,
        };
        self.windows.clear();
        self.windows.extend((0..).zip(mixture.leaves).map(whole));
        self.bisect(mixture, 0, 0.0, levels, quantiles);
    }

    /// For the windows from `first` on, which have `mass_before` of the leaves' weight below them.
    /// Each step halves a range of 32-bit positions, which bounds the depth.
    fn bisect(
        &mut self,
        mixture: Mixture<'_>,
        first: usize,
        mass_before: f64,
        levels: &[(f64, usize)],
        quantiles: &mut [f64],
    ) {
        let members = |window: &Window| {
            &mixture.leaves[window.leaf as usize].positions
                [window.start as usize..window.end as usize]
        };
        let (mut min, mut max) = (u32::MAX, 0);
        for members in self.windows[first..].iter().map(members) {
            (min, max) = (min.min(members[0]), max.max(members[members.len() - 1]));
        }
        if min == max || mixture.targets[min as usize] == mixture.targets[max as usize] {
            return levels
                .iter()
                .for_each(|&(_, place)| quantiles[place] = mixture.targets[min as usize]);
        }
        let middle = min.midpoint(max);
        let end = self.windows.len();
        self.cuts.truncate(first);
        let mut mass_to_middle = mass_before;
        for window in &self.windows[first..] {
            let cut = window.start
                + members(window).partition_point(|&position| position <= middle) as u32;
            let leaf = &mixture.leaves[window.leaf as usize];
            mass_to_middle += leaf.share(cut as usize) - leaf.share(window.start as usize);
            self.cuts.push(cut);
        }
        let total = mixture.leaves.len() as f64;
        let (lower, upper) = levels.split_at(
            levels.partition_point(|(level, _)| level * total * REACHED <= mass_to_middle),
        );
        if !lower.is_empty() {
            self.narrow(first..end, |window, cut| Window { end: cut, ..window });
            self.bisect(mixture, end, mass_before, lower, quantiles);
        }
        if !upper.is_empty() {
            self.narrow(first..end, |window, cut| Window { start: cut, ..window });
            self.bisect(mixture, end, mass_to_middle, upper, quantiles);
        }
    }

    /// Puts on the stack, just after `run`, one side of each of its windows.
    fn narrow(&mut self, run: std::ops::Range<usize>, side: impl Fn(Window, u32) -> Window) {
        let mut top = run.end;
        self.windows.resize(top + run.len(), self.windows[run.start]);
        for at in run {
            let window = side(self.windows[at], self.cuts[at]);
            self.windows[top] = window;
            top += usize::from(window.start < window.end);
        }
        self.windows.truncate(top);
    }
}

//! A k-d tree whose leaves hold their points side by side.

use std::ops::Range;

use crate::neighbors::distance::{Distance, Kernel};
use crate::neighbors::nearest::Nearest;
use crate::neighbors::points::Points;
use crate::runtime::{memory, parallel};
use crate::{Control, Result};

const LEAF_SIZE: usize = 32;
/// Fewer are not worth another thread.
const MIN_SHARED_POINTS: usize = 8192;
/// Bounds the recursion. Only data that cannot be halved, such as one-hot codes, get this deep.
const MAX_DEPTH: usize = 64;

/// Nodes are in preorder, so a left child follows its parent.
#[derive(Clone, Copy, Debug)]
enum Node {
    /// Points below `cut` are on the left; the right child is `skip` nodes on.
    Split {
        dimension: u32,
        skip: u32,
        cut: f64,
    },
    Leaf {
        start: u32,
        end: u32,
    },
}

#[derive(Clone, Debug)]
pub(in crate::neighbors) struct KdTree {
    nodes: Vec<Node>,
    /// In the order of the leaves: each point, then its number as a float.
    records: Vec<f64>,
}

impl KdTree {
    pub(super) fn new(points: Points<'_>, control: &Control) -> Result<Self> {
        let mut records =
            memory::matrix::<f64>(points.len, points.width + 1)?.into_raw_vec_and_offset().0;
        let parts = records.chunks_mut(MIN_SHARED_POINTS * (points.width + 1));
        parallel::map_if(
            true,
            (0..).step_by(MIN_SHARED_POINTS).zip(parts).collect(),
            |(first, part)| {
                for (point, record) in (first..).zip(part.chunks_exact_mut(points.width + 1)) {
                    record[..points.width].copy_from_slice(points.get(point));
                    record[points.width] = point as f64;
                }
            },
        );
        let mut nodes = Vec::new();
        Builder { size: points.width + 1, distance: points.distance, control }.build(
            &mut records,
            0,
            0,
            &mut nodes,
        )?;
        Ok(Self { nodes, records })
    }

    /// A number that is close for queries that will read the same leaves.
    pub(super) fn locality(&self, query: &[f64]) -> usize {
        let mut index = 0;
        for _ in 0..12 {
            let Node::Split { dimension, skip, cut } = self.nodes[index] else { break };
            index += if query[dimension as usize] < cut { 1 } else { skip as usize };
        }
        index
    }

    /// Returns the number of points that were measured. `floors` is scratch space.
    pub(super) fn search(
        &self,
        points: Points<'_>,
        query: &[f64],
        nearest: &mut Nearest,
        floors: &mut Vec<f64>,
    ) -> usize {
        floors.resize(points.width, 0.0);
        let mut search = Search { tree: self, points, query, nearest, floors, n_measured: 0 };
        search.visit(0, 0.0);
        search.n_measured
    }
}

struct Builder<'a> {
    /// Numbers in a record.
    size: usize,
    distance: &'a Distance,
    control: &'a Control,
}

impl Builder<'_> {
    fn build(
        &self,
        records: &mut [f64],
        start: usize,
        depth: usize,
        nodes: &mut Vec<Node>,
    ) -> Result<()> {
        self.control.check()?;
        let n = records.len() / self.size;
        // A sample nearly always finds a cut. If it is all one point, every record is looked at.
        let sample_size = (n / 16).clamp(9, 255);
        let cut = (n > LEAF_SIZE && depth < MAX_DEPTH)
            .then(|| self.cut(records, n / sample_size).or_else(|| self.cut(records, 1)));
        let Some((dimension, cut)) = cut.flatten() else {
            nodes.push(Node::Leaf { start: start as u32, end: (start + n) as u32 });
            return Ok(());
        };
        let n_left = match self.size {
            2 => partition(records, 2, dimension, cut),
            3 => partition(records, 3, dimension, cut),
            4 => partition(records, 4, dimension, cut),
            size => partition(records, size, dimension, cut),
        };
        let (left, right) = records.split_at_mut(n_left * self.size);
        let (index, right_start) = (nodes.len(), start + n_left);
        nodes.push(Node::Leaf { start: 0, end: 0 });
        let skip;
        if n > MIN_SHARED_POINTS {
            let mut others = Vec::new();
            let built = parallel::join(
                true,
                || self.build(left, start, depth + 1, nodes),
                || self.build(right, right_start, depth + 1, &mut others),
            );
            built.0.and(built.1)?;
            skip = nodes.len() - index;
            nodes.extend(others);
        } else {
            self.build(left, start, depth + 1, nodes)?;
            skip = nodes.len() - index;
            self.build(right, right_start, depth + 1, nodes)?;
        }
        nodes[index] = Node::Split { dimension: dimension as u32, skip: skip as u32, cut };
        Ok(())
    }

    /// The widest dimension among every `step`-th record, and a value near its median with records on both sides.
    fn cut(&self, records: &[f64], step: usize) -> Option<(usize, f64)> {
        let values =
            |dimension: usize| records[dimension..].iter().step_by(step * self.size).copied();
        let span = |dimension| {
            values(dimension)
                .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
        };
        let spans = (0..self.distance.n_coordinates)
            .map(|dimension| (dimension, span(dimension)))
            .filter(|(_, (low, high))| low < high);
        let length = |&(dimension, (low, high)): &(usize, (f64, f64))| {
            (high - low) * self.distance.stretch(dimension)
        };
        let (dimension, (low, _)) = spans.max_by(|a, b| length(a).total_cmp(&length(b)))?;
        let mut sample: Vec<f64> = values(dimension).collect();
        let middle = sample.len() / 2;
        let median = *sample.select_nth_unstable_by(middle, f64::total_cmp).1;
        Some((dimension, if median > low { median } else { low.next_up() }))
    }
}

/// Moves the records below `cut` to the front, with no branch on the data, and counts them.
#[inline(always)]
fn partition(records: &mut [f64], size: usize, dimension: usize, cut: f64) -> usize {
    let mut n_left = 0;
    for index in 0..records.len() / size {
        let is_left = records[index * size + dimension] < cut;
        if let Some((front, record)) = records[n_left * size..]
            .split_at_mut_checked((index - n_left) * size)
            .filter(|_| index > n_left)
        {
            front[..size].swap_with_slice(&mut record[..size]);
        }
        n_left += usize::from(is_left);
    }
    n_left
}

struct Search<'a> {
    tree: &'a KdTree,
    points: Points<'a>,
    query: &'a [f64],
    nearest: &'a mut Nearest,
    /// What each dimension adds to the measure from the query to the current cell.
    floors: &'a mut [f64],
    n_measured: usize,
}

impl Search<'_> {
    /// `floor` is the measure from the query to the node's cell.
    fn visit(&mut self, index: usize, floor: f64) {
        match self.tree.nodes[index] {
            Node::Leaf { start, end } => self.visit_leaf(start as usize..end as usize),
            Node::Split { dimension, skip, cut } => {
                let dimension = dimension as usize;
                let (left, right) = (index + 1, index + skip as usize);
                let (near, far) =
                    if self.query[dimension] < cut { (left, right) } else { (right, left) };
                self.visit(near, floor);
                let distance = self.points.distance;
                let to_cut = distance
                    .metric
                    .term((self.query[dimension] - cut) * distance.stretch(dimension));
                let old = self.floors[dimension];
                let floor = floor + (to_cut - old).max(0.0);
                // The margin covers the rounding of the running sum.
                if floor * (1.0 - 1e-12) <= self.nearest.limit {
                    self.floors[dimension] = to_cut;
                    self.visit(far, floor);
                    self.floors[dimension] = old;
                }
            }
        }
    }

    /// Each arm is compiled with its own constants.
    #[inline(never)]
    fn visit_leaf(&mut self, range: Range<usize>) {
        self.n_measured += range.len();
        match self.points.distance.kernel() {
            kernel @ Kernel { is_squared: true, stretches: None } => self.scan_by(kernel, range),
            kernel @ Kernel { is_squared: true, stretches: Some(_) } => self.scan_by(kernel, range),
            kernel @ Kernel { is_squared: false, stretches: None } => self.scan_by(kernel, range),
            kernel @ Kernel { is_squared: false, stretches: Some(_) } => {
                self.scan_by(kernel, range)
            }
        }
    }

    #[inline(always)]
    fn scan_by(&mut self, kernel: Kernel<'_>, range: Range<usize>) {
        match self.points.distance.n_coordinates {
            2 => self.scan(kernel, 2, range),
            3 => self.scan(kernel, 3, range),
            n_coordinates => self.scan(kernel, n_coordinates, range),
        }
    }

    #[inline(always)]
    fn scan(&mut self, kernel: Kernel<'_>, n_coordinates: usize, range: Range<usize>) {
        let Points { width, distance, duplicates, .. } = self.points;
        let coordinates = &self.query[..n_coordinates];
        let records = &self.tree.records[range.start * (width + 1)..range.end * (width + 1)];
        for record in records.chunks_exact(width + 1) {
            let floor = kernel.measure(coordinates, record);
            if floor <= self.nearest.limit {
                let measure = floor + distance.over_tags(self.query, record);
                self.nearest.offer(measure, record[width] as u32, duplicates);
            }
        }
    }
}

//! Brute-force search: an integer screen of every pair, fused with the test against each query's
//! k-th distance. Survivors are measured in float64.
//!
//! Where a [`Sketch`] is selective, that screen reads the sketches, and its survivors face a second
//! one on the whole points.

use fearless_simd::{Simd, prelude::*};

use super::quantiser::Quantiser;
use super::sketch::{PADDING, Sketch, squared_distance};
use crate::neighbors::nearest::Nearest;
use crate::neighbors::params::NeighborsParams;
use crate::neighbors::points::Points;
use crate::runtime::memory;
use crate::runtime::parallel;
use crate::runtime::random::Stream;
use crate::runtime::simd::dispatch;
use crate::{Control, Result};

/// Points whose coordinates are interleaved, two dimensions at a time.
const PANEL: usize = 16;
/// Queries in a tile. With two vectors of points, the sums fill twelve registers.
const TILE: usize = 6;

#[derive(Clone, Debug)]
pub(in crate::neighbors) struct Brute {
    quantiser: Quantiser,
    sketch: Option<Sketch>,
    /// With a sketch, the quantised points one after another.
    whole: Vec<i16>,
    /// What the screen reads, by panel, pair of dimensions and point. There is an even number of panels.
    panels: Vec<i32>,
    /// Half of each point's squared length in `panels`, rounded down.
    half_squares: Vec<i32>,
    n_pairs: usize,
}

fn sketch_for(
    points: Points<'_>,
    quantiser: &Quantiser,
    params: &NeighborsParams,
    control: &Control,
) -> Option<Sketch> {
    const SAMPLE: usize = 1024;
    // Past the upper limit, rounding lengthens the axes too much.
    if !params.metric.is_squared()
        || !(128..=65_536).contains(&points.distance.n_coordinates)
        || points.len < 8 * SAMPLE
    {
        return None;
    }
    let (mut stream, set) = (Stream::new(0), control.instruction_set());
    let draw = |_| {
        let (point, mut whole) = (
            points.get(stream.below(points.len)),
            vec![0; points.distance.n_coordinates.next_multiple_of(PADDING)],
        );
        dispatch!(set, _ => quantiser.quantise(point, &mut whole));
        whole
    };
    Sketch::new(
        &(0..SAMPLE).map(draw).collect::<Vec<_>>(),
        params.n_neighbors * SAMPLE / points.len,
        set,
    )
}

impl Brute {
    pub(super) fn new(
        points: Points<'_>,
        params: &NeighborsParams,
        control: &Control,
    ) -> Result<Self> {
        let quantiser = Quantiser::new(points);
        let sketch = sketch_for(points, &quantiser, params, control);
        let n_pairs = sketch
            .as_ref()
            .map_or(points.distance.n_coordinates, |sketch| sketch.n_axes)
            .div_ceil(2);
        let brute = Self {
            quantiser,
            sketch,
            whole: Vec::new(),
            panels: Vec::new(),
            half_squares: Vec::new(),
            n_pairs,
        };
        let (padded, stride) = (points.len.next_multiple_of(2 * PANEL), brute.stride(points));
        let mut whole = memory::matrix::<i16>(padded, stride)?.into_raw_vec_and_offset().0;
        let mut panels = memory::matrix::<i32>(padded, n_pairs)?.into_raw_vec_and_offset().0;
        let mut half_squares = vec![0; padded];
        let parts = panels.chunks_mut(PANEL * n_pairs).zip(half_squares.chunks_mut(PANEL));
        parallel::map_groups(
            parts.zip(whole.chunks_mut(PANEL * stride)).enumerate(),
            16,
            |(index, ((panel, half_squares), whole))| {
                let mut pairs = vec![0; n_pairs];
                for (slot, point) in (index * PANEL..points.len).take(PANEL).enumerate() {
                    half_squares[slot] = brute.encode(
                        points.get(point),
                        &mut whole[slot * stride..][..stride],
                        &mut pairs,
                        control,
                    ) / 2;
                    panel
                        .chunks_exact_mut(PANEL)
                        .zip(&pairs)
                        .for_each(|(slots, &pair)| slots[slot] = pair);
                }
                control.check()
            },
        )?;
        Ok(Self { whole, panels, half_squares, ..brute })
    }

    /// The room for one point in `whole`, which only a sketch uses.
    fn stride(&self, points: Points<'_>) -> usize {
        if self.sketch.is_some() {
            points.distance.n_coordinates.next_multiple_of(PADDING)
        } else {
            1
        }
    }

    /// Writes the pairs that the screen reads, and returns the sum of their squares.
    fn encode(
        &self,
        point: &[f64],
        whole: &mut [i16],
        pairs: &mut [i32],
        control: &Control,
    ) -> i32 {
        let coordinates = bytemuck::cast_slice_mut(pairs);
        dispatch!(control.instruction_set(), simd => self.quantise(simd, point, whole, coordinates))
    }

    #[inline(always)]
    fn quantise<S: Simd>(
        &self,
        simd: S,
        point: &[f64],
        whole: &mut [i16],
        coordinates: &mut [i16],
    ) -> i32 {
        let Some(sketch) = &self.sketch else { return self.quantiser.quantise(point, coordinates) };
        self.quantiser.quantise(point, whole);
        sketch.project(simd, whole, coordinates)
    }

    /// Queries to search together: they stay in the second-level cache while the points stream past.
    pub(super) fn block_rows(&self) -> usize {
        (65_536 / self.n_pairs).clamp(TILE, 504) / TILE * TILE
    }

    pub(super) fn search(
        &self,
        points: Points<'_>,
        queries: &[f64],
        nearest: &mut [Nearest],
        control: &Control,
    ) -> Result<()> {
        let (n_tiles, stride) = (nearest.len().div_ceil(TILE), self.stride(points));
        let mut block = Block {
            brute: self,
            points,
            queries,
            tiles: vec![[0; TILE]; n_tiles * self.n_pairs],
            whole: vec![0; nearest.len() * stride],
            whole_bounds: vec![u32::MAX; nearest.len()],
            squares: Vec::new(),
            bounds: vec![i32::MIN; n_tiles * TILE],
        };
        let mut pairs = vec![0i32; self.n_pairs];
        for (index, query) in queries.chunks_exact(points.width).enumerate() {
            block.squares.push(self.encode(
                query,
                &mut block.whole[index * stride..][..stride],
                &mut pairs,
                control,
            ));
            let tile = &mut block.tiles[index / TILE * self.n_pairs..];
            tile.iter_mut().zip(&pairs).for_each(|(slots, &pair)| slots[index % TILE] = pair);
            block.bounds[index] = i32::MAX;
        }
        // Sorted data would bring ever nearer points, each to be confirmed, so the order is scattered.
        let n_steps = self.half_squares.len() / (2 * PANEL);
        let order = (0..n_steps.next_power_of_two())
            .map(|step| step.reverse_bits().rotate_left(n_steps.next_power_of_two().ilog2()));
        for step in order.filter(|&step| step < n_steps) {
            control.check()?;
            let first = step * 2 * PANEL;
            let set = control.instruction_set();
            if points.distance.metric.is_squared() {
                dispatch!(set, simd => block.screen::<_, true>(simd, first, nearest));
            } else {
                dispatch!(set, simd => block.screen::<_, false>(simd, first, nearest));
            }
        }
        Ok(())
    }
}

struct Block<'a> {
    brute: &'a Brute,
    points: Points<'a>,
    queries: &'a [f64],
    /// By tile and pair of dimensions.
    tiles: Vec<[i32; TILE]>,
    squares: Vec<i32>,
    /// A point survives if its score is below its query's bound.
    bounds: Vec<i32>,
    /// For the second screen: the quantised queries, and their greatest squared distances.
    whole: Vec<i16>,
    whole_bounds: Vec<u32>,
}

impl Block<'_> {
    /// Screens two panels of points, from `first` on, against every query.
    ///
    /// A score is the Manhattan distance, or half the squared distance less the query's own part.
    #[inline(always)]
    fn screen<S: Simd, const SQUARED: bool>(
        &mut self,
        simd: S,
        first: usize,
        nearest: &mut [Nearest],
    ) {
        let (brute, lanes, n_pairs) = (self.brute, S::i32s::LEN, self.brute.n_pairs);
        for start in (first..first + 2 * PANEL).step_by(2 * lanes) {
            let starts = [start, start + lanes];
            let [panel_0, panel_1] = starts
                .map(|point| &brute.panels[point / PANEL * PANEL * n_pairs..][..PANEL * n_pairs]);
            let (panel_0, panel_1) =
                (panel_0.as_chunks::<PANEL>().0, panel_1.as_chunks::<PANEL>().0);
            let [at_0, at_1] = starts.map(|point| (point % PANEL).min(PANEL - lanes));
            for tile in 0..self.bounds.len() / TILE {
                let mut sums = [[S::i32s::splat(simd, 0); 2]; TILE];
                for ((queries, panel_0), panel_1) in
                    self.tiles[tile * n_pairs..][..n_pairs].iter().zip(panel_0).zip(panel_1)
                {
                    let points: [S::i16s; 2] = [
                        S::i32s::from_slice(simd, &panel_0[at_0..at_0 + lanes]).bitcast(),
                        S::i32s::from_slice(simd, &panel_1[at_1..at_1 + lanes]).bitcast(),
                    ];
                    for (sums, &query) in sums.iter_mut().zip(queries) {
                        let query: S::i16s = S::i32s::splat(simd, query).bitcast();
                        for side in 0..2 {
                            sums[side] += if SQUARED {
                                points[side].pairwise_dot_product(query)
                            } else {
                                (points[side] - query).abs().pairwise_widening_add()
                            };
                        }
                    }
                }
                let mut any = S::mask32s::splat(simd, false);
                for (sums, &bound) in sums.iter_mut().zip(&self.bounds[tile * TILE..][..TILE]) {
                    if SQUARED {
                        for side in 0..2 {
                            sums[side] = S::i32s::from_slice(
                                simd,
                                &brute.half_squares[starts[side]..][..lanes],
                            ) - sums[side];
                        }
                    }
                    any |= sums[0].min(sums[1]).simd_lt(bound);
                }
                if any.any_true() {
                    let mut scores = [[0; 2 * PANEL]; TILE];
                    for (scores, sums) in scores.iter_mut().zip(sums) {
                        sums[0].store_slice(&mut scores[..lanes]);
                        sums[1].store_slice(&mut scores[lanes..2 * lanes]);
                    }
                    simd.vectorize(
                        #[inline(always)]
                        || self.confirm(simd, tile, start, &scores, nearest),
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn confirm<S: Simd>(
        &mut self,
        simd: S,
        tile: usize,
        start: usize,
        scores: &[[i32; 2 * PANEL]; TILE],
        nearest: &mut [Nearest],
    ) {
        let (lanes, stride) = (S::i32s::LEN, self.brute.stride(self.points));
        for (query, scores) in (tile * TILE..).zip(scores) {
            let mut survivors = S::i32s::from_slice(simd, &scores[..lanes])
                .simd_lt(self.bounds[query])
                .to_bitmask();
            survivors |= S::i32s::from_slice(simd, &scores[lanes..2 * lanes])
                .simd_lt(self.bounds[query])
                .to_bitmask()
                << lanes;
            while survivors != 0 {
                let lane = survivors.trailing_zeros() as usize;
                survivors &= survivors - 1;
                let point = start + lane;
                let survives = point < self.points.len
                    && scores[lane] < self.bounds[query]
                    && (self.brute.sketch.is_none()
                        || squared_distance(
                            simd,
                            &self.whole[query * stride..][..stride],
                            &self.brute.whole[point * stride..][..stride],
                        ) <= self.whole_bounds[query]);
                if survives {
                    self.offer(query, point, &mut nearest[query]);
                }
            }
        }
    }

    /// Measures a pair in float64, and tightens the query's bounds.
    #[inline(always)]
    fn offer(&mut self, query: usize, point: usize, nearest: &mut Nearest) {
        let Points { width, distance, .. } = self.points;
        let measure =
            distance.measure(&self.queries[query * width..][..width], self.points.get(point));
        nearest.offer(measure, point as u32, self.points.duplicates);
        let mut bound = self.brute.quantiser.widen(nearest.limit, distance.metric);
        if let Some(sketch) = &self.brute.sketch {
            self.whole_bounds[query] = bound as u32;
            bound = sketch.widen(bound);
        }
        if distance.metric.is_squared() {
            bound = (bound - f64::from(self.squares[query])) / 2.0;
        }
        // One for the rounding down of the bound, and one because the test is strict.
        self.bounds[query] = (bound + 2.0) as i32;
    }
}

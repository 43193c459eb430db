//! A fitted nearest-neighbour model.

use std::ops::Range;

use ndarray::Array2;

use super::distance::Distance;
use super::duplicates::Duplicates;
use super::embedding::Embedding;
use super::index::Index;
use super::params::NeighborsParams;
use super::points::Points;
use super::votes::Found;
use crate::data::Target;
use crate::error::{damaged, ensure, sound};
use crate::runtime::{memory, parallel};
use crate::{Control, Dataset, Features, Fit, Predict, Result, Schema};

/// A fitted nearest-neighbour model. It holds the training rows.
#[derive(Clone, Debug)]
pub struct Neighbors {
    pub(crate) params: NeighborsParams,
    pub(crate) schema: Schema,
    pub(crate) embedding: Embedding,
    pub(crate) points: Array2<f64>,
    pub(crate) target: Target,
    /// Rebuilt on loading, so that the file format does not depend on the algorithms.
    built: Option<Built>,
}

#[derive(Clone, Debug)]
struct Built {
    distance: Distance,
    duplicates: Duplicates,
    index: Index,
}

impl Fit for NeighborsParams {
    type Model = Neighbors;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Neighbors> {
        ensure!(data.weights.is_none(), Parameter, "nearest neighbours take no sample weights");
        check_k(self.n_neighbors, data.n_rows())?;
        let embedding = Embedding::new(&data.features, &data.schema, self, control)?;
        let distance = embedding.distance(&data.schema, self.metric);
        let points = embedding.embed_all(&data.features, &data.schema, &distance, control)?;
        let mut model = Neighbors {
            params: self.clone(),
            schema: data.schema.clone(),
            embedding,
            points,
            target: data.target.clone(),
            built: None,
        };
        model.build(distance, control)?;
        Ok(model)
    }
}

fn check_k(k: usize, n_rows: usize) -> Result<()> {
    ensure!(k >= 1, Parameter, "n_neighbors must be at least 1");
    ensure!(
        k <= n_rows,
        Parameter,
        "n_neighbors is {k}, but there are only {n_rows} sample(s) to choose from"
    );
    Ok(())
}

impl Predict for Neighbors {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.predict_for_each_k(x, &[self.params.n_neighbors], control)
    }
}

impl Neighbors {
    /// A model that is not ready until [`Self::validate`] has built its index.
    pub(crate) fn without_index(
        params: NeighborsParams,
        schema: Schema,
        embedding: Embedding,
        points: Array2<f64>,
        target: Target,
    ) -> Self {
        Self { params, schema, embedding, points, target, built: None }
    }

    /// The parameters that it was fitted with.
    pub fn params(&self) -> &NeighborsParams {
        &self.params
    }

    /// The number of training rows.
    pub fn n_rows(&self) -> usize {
        self.points.nrows()
    }

    /// Whether searches use a k-d tree.
    pub fn uses_tree(&self) -> bool {
        matches!(self.built, Some(Built { index: Index::KdTree(_), .. }))
    }

    /// The outputs for several numbers of neighbours, side by side, from one search.
    pub fn predict_for_each_k(
        &self,
        x: &Features<'_>,
        ks: &[usize],
        control: &Control,
    ) -> Result<Array2<f64>> {
        ks.iter().try_for_each(|&k| check_k(k, self.n_rows()))?;
        let mut rising: Vec<(usize, usize)> = ks.iter().copied().zip(0..).collect();
        rising.sort_unstable();
        let Some(&(max_k, _)) = rising.last() else { return Ok(Array2::zeros((x.n_rows(), 0))) };
        let width = ks.len() * self.schema.n_outputs();
        self.search(Some(x), max_k, width, control, |_, found, outputs| {
            found.vote(&rising, &self.params, &self.target, outputs);
        })
    }

    /// The distances and row numbers of exactly `k` neighbours, nearest first and ties by row number.
    /// With no `x`, those of each training row other than itself.
    pub fn kneighbors(
        &self,
        x: Option<&Features<'_>>,
        k: usize,
        control: &Control,
    ) -> Result<(Array2<f64>, Array2<u32>)> {
        let own = usize::from(x.is_none());
        check_k(k, self.n_rows() - own)?;
        let pairs = self.search(x, k + own, k, control, |query, found, cells| {
            found.list(self.params.metric, x.is_none().then_some(query), cells);
        })?;
        memory::reserve(12.0 * pairs.len() as f64, || "the neighbours".to_owned())?;
        Ok((pairs.map(|pair| pair.0 / self.embedding.unit), pairs.map(|pair| pair.1)))
    }

    /// Fills `width` cells for each query by `describe(query, its nearest points, cells)`.
    fn search<T: Clone + Default + Send>(
        &self,
        x: Option<&Features<'_>>,
        k: usize,
        width: usize,
        control: &Control,
        describe: impl Fn(usize, Found<'_>, &mut [T]) + Sync,
    ) -> Result<Array2<T>> {
        /// Bounds the memory for one block's queries, and that for their nearest points.
        const MAX_BLOCK_NUMBERS: usize = 1 << 20;
        /// Fewer queries are not worth a thread.
        const MIN_BLOCK_ROWS: usize = 6;

        x.map_or(Ok(()), |x| x.check_width(&self.schema))?;
        let Built { distance, duplicates, index } =
            self.built.as_ref().ok_or_else(|| damaged("neighbours"))?;
        let points = Points::new(self.cells(), duplicates, distance);
        let n_queries = x.map_or(self.n_rows(), Features::n_rows);
        let max_rows = index.block_rows().min(MAX_BLOCK_NUMBERS / points.width.max(k)).max(1);
        let n_blocks = n_queries.div_ceil(max_rows).next_multiple_of(rayon::current_num_threads());
        let block_rows = n_queries.div_ceil(n_blocks.max(1)).max(MIN_BLOCK_ROWS);
        let search_block = |buffer: &mut Vec<f64>, rows: Range<usize>, cells: &mut [T]| {
            let queries = if let Some(x) = x {
                buffer.clear();
                buffer.resize(rows.len() * points.width, 0.0);
                self.embedding.embed(x, &self.schema, distance, rows.clone(), buffer)?;
                &buffer[..]
            } else {
                &self.cells()[rows.start * points.width..rows.end * points.width]
            };
            index.search(points, queries, k, control, |query, points| {
                let found = Found { points, duplicates };
                describe(rows.start + query, found, &mut cells[query * width..][..width]);
            })
        };
        parallel::fill_rows((n_queries, width), block_rows, control, search_block)
    }

    fn cells(&self) -> &[f64] {
        self.points.as_slice().expect("points are contiguous")
    }

    fn build(&mut self, distance: Distance, control: &Control) -> Result<()> {
        let duplicates = Duplicates::new(self.points.view(), &self.target);
        let points = Points::new(self.cells(), &duplicates, &distance);
        let index = Index::new(points, &self.params, control)?;
        self.built = Some(Built { distance, duplicates, index });
        Ok(())
    }

    /// Checks a loaded model, and rebuilds its index.
    pub(crate) fn validate(&mut self) -> Result<()> {
        let n_targets = match &self.target {
            Target::Values(values) if !self.schema.is_classifier() => values.len(),
            Target::Classes(codes)
                if codes.iter().all(|&code| (code as usize) < self.schema.classes.len()) =>
            {
                codes.len()
            }
            _ => 0,
        };
        sound(self.embedding.is_sound(&self.schema), "neighbours")?;
        let distance = self.embedding.distance(&self.schema, self.params.metric);
        let is_sound = self.points.dim() == (n_targets, distance.width())
            && self.points.iter().all(|value| value.is_finite())
            && check_k(self.params.n_neighbors, n_targets).is_ok();
        sound(is_sound, "neighbours")?;
        self.build(distance, &Control::new())
    }
}

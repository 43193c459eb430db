//! A fitted nearest-neighbour model.

use std::ops::Range;

use ndarray::Array2;

use super::dense::DenseSearch;
use super::embedding::Embedding;
use super::params::NeighborsParams;
use super::sparse::{self, SparseSearch};
use super::votes::Found;
use crate::data::{Compressed, MissingValues, Target};
use crate::error::{ensure, sound};
use crate::input::{Filled, Imputer, Imputing};
use crate::runtime::{memory, parallel};
use crate::{Column, Control, Dataset, Features, Fit, Predict, Result, Schema};

/// A fitted nearest-neighbour model. It holds the training rows.
#[derive(Clone, Debug)]
pub struct Neighbors {
    pub(crate) params: NeighborsParams,
    pub(crate) imputer: Option<Imputer>,
    /// After any imputation.
    pub(crate) schema: Schema,
    pub(crate) embedding: Embedding,
    pub(crate) target: Target,
    search: Search,
}

#[derive(Clone, Debug)]
enum Search {
    Dense(Box<DenseSearch>),
    Sparse(Box<SparseSearch>),
}

/// The point of each training row. A file holds no index, so that it does not depend on the algorithms.
pub(crate) enum TrainingPoints<Dense = Array2<f64>, Sparse = Compressed<'static>> {
    Dense(Dense),
    Sparse(Sparse),
}

/// A row for each query, with its nearest neighbour first. Ties go by row number.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NearestRows {
    /// In the model's metric.
    pub distances: Array2<f64>,
    /// Positions in the training table.
    pub rows: Array2<u32>,
}

impl Fit for NeighborsParams {
    type Model = Neighbors;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Neighbors> {
        ensure!(data.weights.is_none(), Parameter, "nearest neighbours take no sample weights");
        check_k(self.n_neighbors, data.n_rows())?;
        let imputer = Imputer::learn(self.missing, data, control)?;
        let filled = imputer.fill(&data.features, control)?;
        let data = &*imputer.dataset(data, &filled);
        let (x, schema) = (&data.features, &data.schema);
        let embedding = Embedding::new(x, schema, self, control)?;
        let distance = embedding.distance(schema, self.metric);
        let search = if sparse::suits(x, schema) {
            x.check(schema, MissingValues::Refused, control)?;
            let points = embedding.embed_entries(x, &distance, 0..data.n_rows())?;
            Search::Sparse(SparseSearch::new(points, distance, &data.target)?.into())
        } else {
            let points = embedding.embed_all(x, schema, &distance, control)?;
            Search::Dense(DenseSearch::new(points, distance, &data.target, self, control)?.into())
        };
        Ok(Neighbors {
            params: self.clone(),
            imputer,
            schema: schema.clone(),
            embedding,
            target: data.target.clone(),
            search,
        })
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
        self.imputer.schema_or(&self.schema)
    }

    fn predict_with(&self, x: &Features<'_>, control: &Control) -> Result<Array2<f64>> {
        self.predict_for_each_k_with(x, &[self.params.n_neighbors], control)
    }
}

impl Neighbors {
    /// The parameters that it was fitted with.
    pub fn params(&self) -> &NeighborsParams {
        &self.params
    }

    /// The number of training rows.
    pub fn n_rows(&self) -> usize {
        match &self.target {
            Target::Values(values) => values.len(),
            Target::Classes(codes) => codes.len(),
        }
    }

    /// Whether searches use a k-d tree.
    pub fn uses_tree(&self) -> bool {
        matches!(&self.search, Search::Dense(dense) if dense.uses_tree())
    }

    /// Whether it keeps the training rows sparse, and searches them through an inverted index.
    pub fn is_sparse(&self) -> bool {
        matches!(self.search, Search::Sparse(_))
    }

    /// The outputs for several numbers of neighbours, side by side, from one search.
    pub fn predict_for_each_k<'a>(
        &self,
        x: impl Into<Features<'a>>,
        ks: &[usize],
    ) -> Result<Array2<f64>> {
        self.predict_for_each_k_with(&x.into(), ks, &Control::new())
    }

    /// As [`Self::predict_for_each_k`], with progress and cancellation.
    pub fn predict_for_each_k_with(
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
        self.describe_each(Some(x), max_k, width, control, |_, found, outputs| {
            found.vote(&rising, &self.params, &self.target, outputs);
        })
    }

    /// Exactly `k` neighbours of each row.
    pub fn kneighbors<'a>(&self, x: impl Into<Features<'a>>, k: usize) -> Result<NearestRows> {
        self.kneighbors_with(&x.into(), k, &Control::new())
    }

    /// As [`Self::kneighbors`], with progress and cancellation.
    pub fn kneighbors_with(
        &self,
        x: &Features<'_>,
        k: usize,
        control: &Control,
    ) -> Result<NearestRows> {
        self.list(Some(x), k, control)
    }

    /// Exactly `k` neighbours of each training row, other than itself.
    pub fn training_neighbors(&self, k: usize) -> Result<NearestRows> {
        self.training_neighbors_with(k, &Control::new())
    }

    /// As [`Self::training_neighbors`], with progress and cancellation.
    pub fn training_neighbors_with(&self, k: usize, control: &Control) -> Result<NearestRows> {
        self.list(None, k, control)
    }

    fn list(&self, x: Option<&Features<'_>>, k: usize, control: &Control) -> Result<NearestRows> {
        let own = usize::from(x.is_none());
        check_k(k, self.n_rows() - own)?;
        let pairs = self.describe_each(x, k + own, k, control, |query, found, cells| {
            found.list(self.params.metric, x.is_none().then_some(query), cells);
        })?;
        memory::reserve(12.0 * pairs.len() as f64, || "the neighbours".to_owned())?;
        Ok(NearestRows {
            distances: pairs.map(|pair| pair.0 / self.embedding.unit),
            rows: pairs.map(|pair| pair.1),
        })
    }

    /// Fills `width` cells for each query by `describe(query, its nearest points, cells)`.
    fn describe_each<T: Clone + Default + Send>(
        &self,
        x: Option<&Features<'_>>,
        k: usize,
        width: usize,
        control: &Control,
        describe: impl Fn(usize, Found<'_>, &mut [T]) + Sync,
    ) -> Result<Array2<T>> {
        /// Fewer queries are not worth a thread.
        const MIN_BLOCK_ROWS: usize = 6;
        /// Sparse queries share no work, so small blocks cost nothing and keep the threads level.
        const SPARSE_BLOCK_ROWS: usize = 64;

        let filled = x.map(|x| self.imputer.fill(x, control)).transpose()?;
        let x = filled.as_ref().map(Filled::features);
        let x = x.as_deref();
        x.map_or(Ok(()), |x| x.check_width(&self.schema))?;
        let max_rows = match &self.search {
            Search::Dense(dense) => dense.block_rows(k),
            Search::Sparse(_) => {
                x.map_or(Ok(()), |x| x.check(&self.schema, MissingValues::Refused, control))?;
                SPARSE_BLOCK_ROWS
            }
        };
        let n_queries = x.map_or(self.n_rows(), Features::n_rows);
        let n_blocks = n_queries.div_ceil(max_rows).next_multiple_of(rayon::current_num_threads());
        let block_rows = n_queries.div_ceil(n_blocks.max(1)).max(MIN_BLOCK_ROWS);
        let fill = |buffer: &mut Vec<f64>, rows: Range<usize>, cells: &mut [T]| {
            self.search_rows(x, rows.clone(), k, buffer, control, &mut |query, found| {
                describe(rows.start + query, found, &mut cells[query * width..][..width]);
            })
        };
        parallel::fill_rows((n_queries, width), block_rows, control, fill)
    }

    /// Searches for some rows of `x`, or of the training table.
    fn search_rows(
        &self,
        x: Option<&Features<'_>>,
        rows: Range<usize>,
        k: usize,
        buffer: &mut Vec<f64>,
        control: &Control,
        visit: &mut dyn FnMut(usize, Found<'_>),
    ) -> Result<()> {
        match (&self.search, x) {
            (Search::Dense(dense), None) => dense.search(dense.rows(rows), k, control, visit),
            (Search::Dense(dense), Some(x)) => {
                buffer.clear();
                buffer.resize(rows.len() * dense.distance.width(), 0.0);
                self.embedding.embed(x, &self.schema, &dense.distance, rows, buffer)?;
                dense.search(buffer, k, control, visit)
            }
            (Search::Sparse(sparse), None) => {
                sparse.search(&sparse.by_row, rows, k, control, visit)
            }
            (Search::Sparse(sparse), Some(x)) => {
                let queries = self.embedding.embed_entries(x, &sparse.distance, rows)?;
                sparse.search(&queries, 0..queries.n_lines(), k, control, visit)
            }
        }
    }

    pub(crate) fn training_points(&self) -> TrainingPoints<&Array2<f64>, &Compressed<'static>> {
        match &self.search {
            Search::Dense(dense) => TrainingPoints::Dense(&dense.by_row),
            Search::Sparse(sparse) => TrainingPoints::Sparse(&sparse.by_row),
        }
    }

    /// [`Self::restore`] has checked all, since it cannot build an index on trust.
    pub(crate) fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// Checks what a file holds, and builds the index.
    pub(crate) fn restore(
        params: NeighborsParams,
        imputer: Option<Imputer>,
        schema: Schema,
        embedding: Embedding,
        points: TrainingPoints,
        target: Target,
    ) -> Result<Self> {
        let is_class = |&code: &u32| (code as usize) < schema.classes.len();
        let n_rows = match &target {
            Target::Values(values) if !schema.is_classifier() => values.len(),
            Target::Classes(codes) if codes.iter().all(is_class) => codes.len(),
            _ => 0,
        };
        sound(
            embedding.is_sound(&schema) && check_k(params.n_neighbors, n_rows).is_ok(),
            "neighbours",
        )?;
        let distance = embedding.distance(&schema, params.metric);
        let search = match points {
            TrainingPoints::Dense(points) => {
                let is_finite = points.iter().all(|value| value.is_finite());
                sound(is_finite && points.dim() == (n_rows, distance.width()), "points")?;
                let control = &Control::new();
                Search::Dense(DenseSearch::new(points, distance, &target, &params, control)?.into())
            }
            TrainingPoints::Sparse(points) => {
                let is_sound = (points.n_lines(), points.line_length())
                    == (n_rows, schema.columns.len())
                    && points.entries(0..n_rows).1.iter().all(|value| value.is_finite())
                    && !schema.columns.iter().any(Column::is_categorical);
                sound(is_sound, "points")?;
                Search::Sparse(SparseSearch::new(points, distance, &target)?.into())
            }
        };
        Ok(Self { params, imputer, schema, embedding, target, search })
    }
}

use ndarray::Array2;

use super::duplicates::Duplicates;
use super::embedding::{Embedding, dimensions};
use super::index::Index;
use super::nearest::{TIE, kth};
use super::params::{NeighborsParams, Weights};
use super::points::Points;
use crate::data::Target;
use crate::error::{damaged, ensure, sound};
use crate::runtime::parallel;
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
    built: Option<(Duplicates, Index)>,
}

impl Fit for NeighborsParams {
    type Model = Neighbors;

    fn fit_with(&self, data: &Dataset<'_>, control: &Control) -> Result<Neighbors> {
        ensure!(data.weights.is_none(), Parameter, "nearest neighbours take no sample weights");
        check_k(self.n_neighbors, data.n_rows())?;
        let embedding = Embedding::new(&data.features, &data.schema, self.standardize, control)?;
        let points = embedding.embed_all(&data.features, &data.schema, control)?;
        let mut model = Neighbors {
            params: self.clone(),
            schema: data.schema.clone(),
            embedding,
            points,
            target: data.target.clone(),
            built: None,
        };
        model.build(control)?;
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
        matches!(self.built, Some((_, Index::KdTree(_))))
    }

    /// The outputs for several numbers of neighbours, side by side, from one search.
    pub fn predict_for_each_k(
        &self,
        x: &Features<'_>,
        ks: &[usize],
        control: &Control,
    ) -> Result<Array2<f64>> {
        ks.iter().try_for_each(|&k| check_k(k, self.n_rows()))?;
        let (n_outputs, most) = (self.schema.n_outputs(), ks.iter().copied().max().unwrap_or(1));
        self.search(
            Some(x),
            most,
            ks.len() * n_outputs,
            control,
            |_, found, duplicates, cells: &mut [f64]| {
                let distance = |measure| self.params.metric.distance(measure);
                let nearest = distance(found[0].0);
                for (&k, outputs) in ks.iter().zip(cells.chunks_exact_mut(n_outputs)) {
                    let last =
                        distance(kth(found, k, duplicates).unwrap_or(f64::INFINITY)) * (1.0 + TIE);
                    let mut total = 0.0;
                    for (measure, point) in
                        found.iter().take_while(|entry| distance(entry.0) <= last)
                    {
                        // Relative to the nearest, so that no weight overflows.
                        let is_full = self.params.weights == Weights::Uniform
                            || distance(*measure) == nearest;
                        let weight = if is_full { 1.0 } else { nearest / distance(*measure) };
                        duplicates.vote(*point, &self.target, weight, outputs);
                        total += weight * duplicates.rows(point).len() as f64;
                    }
                    outputs.iter_mut().for_each(|output| *output /= total);
                }
            },
        )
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
        let pairs = self.search(
            x,
            k + own,
            k,
            control,
            |query, found, duplicates, cells: &mut [(f64, u32)]| {
                let rows = found.iter().flat_map(|(measure, point)| {
                    let distance = self.params.metric.distance(*measure) / self.embedding.unit;
                    duplicates.rows(point).iter().take(k + own).map(move |&row| (distance, row))
                });
                let mut rows: Vec<(f64, u32)> =
                    rows.filter(|&(_, row)| own == 0 || row as usize != query).collect();
                rows.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
                cells.copy_from_slice(&rows[..k]);
            },
        )?;
        crate::runtime::memory::reserve(12.0 * pairs.len() as f64, || "the neighbours".to_owned())?;
        Ok((pairs.map(|pair| pair.0), pairs.map(|pair| pair.1)))
    }

    /// Fills `width` cells for each query by `describe(query, nearest points, duplicates, cells)`.
    fn search<T: Clone + Default + Send>(
        &self,
        x: Option<&Features<'_>>,
        k: usize,
        width: usize,
        control: &Control,
        describe: impl Fn(usize, &[(f64, u32)], &Duplicates, &mut [T]) + Sync,
    ) -> Result<Array2<T>> {
        x.map_or(Ok(()), |x| x.check_width(&self.schema))?;
        let (duplicates, index) = self.built.as_ref().ok_or_else(|| damaged("neighbours"))?;
        let (points, n_queries) =
            (self.points(duplicates), x.map_or(self.n_rows(), Features::n_rows));
        let most = index.block_rows().min((1 << 20) / points.width).max(1);
        let n_blocks =
            n_queries.div_ceil(most).next_multiple_of(rayon::current_num_threads()).max(1);
        parallel::fill_rows(
            (n_queries, width),
            n_queries.div_ceil(n_blocks).max(6),
            control,
            |buffer: &mut Vec<f64>, rows, cells: &mut [T]| {
                let queries = if let Some(x) = x {
                    buffer.clear();
                    buffer.resize(rows.len() * points.width, 0.0);
                    self.embedding.embed(x, &self.schema, rows.clone(), buffer)?;
                    &buffer[..]
                } else {
                    &points.by_row[rows.start * points.width..rows.end * points.width]
                };
                index.search(points, self.params.metric, queries, k, control, |query, found| {
                    describe(
                        rows.start + query,
                        found,
                        duplicates,
                        &mut cells[query * width..][..width],
                    );
                })
            },
        )
    }

    fn points<'a>(&'a self, duplicates: &'a Duplicates) -> Points<'a> {
        let by_row = self.points.as_slice().expect("points are contiguous");
        Points {
            by_row,
            width: self.points.ncols(),
            len: duplicates.n_points().unwrap_or(self.n_rows()),
            duplicates,
        }
    }

    fn build(&mut self, control: &Control) -> Result<()> {
        let duplicates = Duplicates::new(self.points.view(), &self.target);
        let index = Index::new(self.points(&duplicates), &self.params, control)?;
        self.built = Some((duplicates, index));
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
        let shaped = self.points.dim() == (n_targets, dimensions(&self.schema).max(1))
            && self.embedding.scaling.len() == self.schema.columns.len();
        let scaling = self.embedding.scaling.iter().flat_map(|(centre, factor)| [centre, factor]);
        let finite = self.points.iter().chain(scaling).all(|value| value.is_finite())
            && self.embedding.unit.is_normal();
        sound(
            shaped && finite && check_k(self.params.n_neighbors, n_targets).is_ok(),
            "neighbours",
        )?;
        self.build(&Control::new())
    }
}

//! The fitted model that a Python estimator holds, and what every kind of model can do.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pythonize::{depythonize, pythonize};
use sapwood::tree::FEW_ROWS;
use sapwood::{
    Calibrated, Column, ColumnKind, Control, Curve, Features, Fit, Predict, WithFormula,
};
use serde::de::DeserializeOwned;

use crate::data::{Matrix, Training, python_bytes};
use crate::error::{Failure, Result};
use crate::formula::Transformation;
use crate::job::Job;

#[pyclass(frozen, module = "sapwood._core")]
pub struct Model(pub Shared);

/// A model that a calibrated copy can hold without copying it. Make one with `.into()`.
pub struct Shared(Arc<sapwood::Model>);

impl<M: Into<sapwood::Model>> From<M> for Shared {
    fn from(model: M) -> Self {
        Self(Arc::new(model.into()))
    }
}

impl Shared {
    pub fn to_arc(&self) -> Arc<sapwood::Model> {
        Arc::clone(&self.0)
    }
}

impl Deref for Shared {
    type Target = sapwood::Model;

    fn deref(&self) -> &sapwood::Model {
        &self.0
    }
}

/// The model as one of its kinds, or else an early return with a `TypeError`.
macro_rules! as_kind {
    ($model:expr, $kind:ident) => {
        match $model.0.base() {
            sapwood::Model::$kind(model) => model,
            _ => {
                return Err(pyo3::exceptions::PyTypeError::new_err(concat!(
                    "not a ",
                    stringify!($kind)
                ))
                .into())
            }
        }
    };
}
pub(crate) use as_kind;

/// Connects the name of each kind of model to its parameters.
macro_rules! kinds {
    ($($kind:ident => $params:ty),* $(,)?) => {
        #[pyfunction]
        fn fit(kind: &str, params: &Bound<'_, PyAny>, data: Training<'_>, job: Job) -> Result<Model> {
            match kind {
                $(stringify!($kind) => fit_kind::<$params>(params, &data, &job),)*
                _ => Err(PyValueError::new_err(format!("no model is called {kind}")).into()),
            }
        }

        fn describe<'py>(model: &sapwood::Model, py: Python<'py>) -> Result<(&'static str, Bound<'py, PyAny>)> {
            match model {
                $(sapwood::Model::$kind(model) => Ok((stringify!($kind), pythonize(py, model.params())?)),)*
                _ => Err(pyo3::exceptions::PyTypeError::new_err("this kind of model has no Python class").into()),
            }
        }
    };
}
kinds! {
    Forest => sapwood::forest::ForestParams,
    Boosting => sapwood::boosting::BoostingParams,
    DecisionTree => sapwood::tree::TreeParams,
    Neighbors => sapwood::neighbors::NeighborsParams,
    Linear => sapwood::linear::LinearParams,
    Logistic => sapwood::linear::LogisticParams,
    Glm => sapwood::linear::GlmParams,
    NaiveBayes => sapwood::generative::NaiveBayesParams,
    Discriminant => sapwood::generative::DiscriminantParams,
}

fn fit_kind<P>(params: &Bound<'_, PyAny>, data: &Training<'_>, job: &Job) -> Result<Model>
where
    P: Fit<Model: Into<sapwood::Model>> + DeserializeOwned + Sync,
{
    let (parsed, data): (P, _) = (depythonize(params)?, data.dataset()?);
    Ok(Model(job.run(params.py(), |control| parsed.fit_with(&data, control))?.into().into()))
}

impl Model {
    pub fn calibrated(&self) -> Calibrated {
        Calibrated::new(self.0.to_arc())
    }

    /// A model made from this one's base, such as by pruning, with this one's formula and threshold.
    pub fn derived(&self, base: impl Into<sapwood::Model>) -> Result<Self> {
        if self.calibration().is_some() {
            let message = "this would change the probabilities that were calibrated: \
                           do it first, and then calibrate";
            return Err(PyValueError::new_err(message).into());
        }
        let model = self.behind_formula(base.into())?;
        match self.threshold() {
            Some((value, positive)) => model.with_threshold(value, positive),
            None => Ok(model),
        }
    }

    /// `base` behind this model's formula, if it has one.
    pub fn behind_formula(&self, base: sapwood::Model) -> Result<Self> {
        Ok(Self(match self.0.transformation() {
            Some(transformation) => WithFormula::new(Arc::clone(transformation), base)?.into(),
            None => base.into(),
        }))
    }

    /// Runs a prediction, with no pool if waking one would take longer than the work.
    fn run_on<T: Send>(
        &self,
        py: Python<'_>,
        x: &Features<'_>,
        job: &Job,
        work: impl FnOnce(&Control) -> sapwood::Result<T> + Send,
    ) -> Result<T> {
        // So many rows make one block, which runs on the calling thread. More would start rayon's
        // global pool, which does not survive `fork`.
        let max_quick_rows = match self.0.base() {
            sapwood::Model::Forest(_)
            | sapwood::Model::Boosting(_)
            | sapwood::Model::DecisionTree(_) => FEW_ROWS,
            sapwood::Model::Neighbors(_) => return job.run(py, work),
            _ => 1,
        };
        if x.n_rows() <= max_quick_rows {
            Ok(py.detach(|| work(&Control::new()))?)
        } else {
            job.run(py, work)
        }
    }
}

#[pymethods]
impl Model {
    fn schema<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.schema())?)
    }

    /// The number of columns, if they are all plain numbers with no names. Then they need no
    /// description, which for a wide table would take longer than the fit.
    fn plain_width(&self) -> Option<usize> {
        let schema = self.0.schema();
        let is_plain = |column: &Column| column.kind == ColumnKind::Number;
        (!schema.named && schema.columns.iter().all(is_plain)).then_some(schema.columns.len())
    }

    fn classes<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.schema().classes)?)
    }

    /// The name of the model's kind, and its parameters.
    fn describe<'py>(&self, py: Python<'py>) -> Result<(&'static str, Bound<'py, PyAny>)> {
        describe(self.0.base(), py)
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Matrix<'py>,
        job: Job,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let x = x.features()?;
        let outputs = self.run_on(py, &x, &job, |control| {
            if self.0.schema().is_classifier() {
                self.0.predict_proba_with(&x, control)
            } else {
                self.0.predict_with(&x, control)
            }
        })?;
        Ok(outputs.into_pyarray(py))
    }

    /// The position of each row's predicted class.
    fn predict_codes<'py>(
        &self,
        py: Python<'py>,
        x: Matrix<'py>,
        job: Job,
    ) -> Result<Bound<'py, PyArray1<u32>>> {
        let x = x.features()?;
        let codes = self.run_on(py, &x, &job, |control| self.0.predict_codes_with(&x, control))?;
        Ok(codes.into_pyarray(py))
    }

    /// `curves` is a list of `{"sigmoid": {...}}` or `{"isotonic": {...}}`.
    fn with_calibration(&self, curves: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self(self.calibrated().with_curves(depythonize(curves)?)?.into()))
    }

    fn with_threshold(&self, value: f64, positive: usize) -> Result<Self> {
        let label = self.0.schema().classes.get(positive).cloned();
        Ok(Self(self.calibrated().with_threshold(value, label)?.into()))
    }

    /// The threshold, and the position of the positive class.
    fn threshold(&self) -> Option<(f64, usize)> {
        self.calibrated().threshold().map(|threshold| (threshold.value, threshold.positive))
    }

    /// The method of calibration.
    fn calibration(&self) -> Option<&'static str> {
        let name = |curve: &Curve| match curve {
            Curve::Sigmoid { .. } => "sigmoid",
            _ => "isotonic",
        };
        self.calibrated().curves().first().map(name)
    }

    /// The step from the raw columns to those that the functions of the model's family take.
    fn transformation(&self) -> Option<Transformation> {
        self.0.transformation().cloned().map(Transformation)
    }

    /// The model with no calibration or threshold.
    fn uncalibrated(&self) -> Self {
        Self(Shared(Arc::clone(self.calibrated().base())))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, note: &str) -> Result<()> {
        Job::DEFAULT
            .run(py, |control| Ok(self.0.save_with(&path, note, control)))?
            .map_err(|error| Failure::with_path(py, error, &path))
    }

    /// The size of its file, which is what Dask moves between workers.
    fn __sizeof__(&self, py: Python<'_>) -> Result<usize> {
        Ok(Job::DEFAULT.run(py, |control| self.0.to_bytes_with("", control))?.len())
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> Result<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let bytes = Job::DEFAULT.run(py, |control| self.0.to_bytes_with("", control))?;
        Ok((py.get_type::<Self>().into_any(), (python_bytes(py, &bytes)?,)))
    }

    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        Ok(Self(Job::DEFAULT.run(py, |_| sapwood::Model::from_bytes(bytes))?.0.into()))
    }
}

#[pyfunction]
fn load(py: Python<'_>, path: PathBuf) -> Result<(Model, String)> {
    let (model, note) = Job::DEFAULT
        .run(py, |_| Ok(sapwood::Model::load_with_note(&path)))?
        .map_err(|error| Failure::with_path(py, error, &path))?;
    Ok((Model(model.into()), note))
}

/// Calls `fill` with the path of a draft, which takes the place of `path` unless `fill` raises.
#[pyfunction]
fn replace_file(py: Python<'_>, path: PathBuf, fill: &Bound<'_, PyAny>) -> Result<()> {
    let mut raised = None;
    let result = sapwood::replace_file(&path, |_, draft| {
        raised = fill.call1((draft.as_os_str(),)).err();
        if raised.is_some() { Err(sapwood::Error::Cancelled) } else { Ok(()) }
    });
    result
        .map_err(|error| raised.map_or_else(|| Failure::with_path(py, error, &path), Failure::from))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Model>()?;
    crate::functions!(module: fit, load, replace_file)
}

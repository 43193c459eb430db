//! Runs work on a thread pool while the calling thread watches for Ctrl-C and reports progress.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use numpy::IntoPyArray;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sapwood::ndarray::Array2;
use sapwood::{Control, Cost, Features};

use crate::data::{Floats, Matrix};
use crate::error::Result;

const POLL: Duration = Duration::from_millis(50);
const MOST_IDLE_POOLS: usize = 16;

/// Idle pools, each with the process that started it. A call takes a pool for itself unless it is
/// given one, so calls from several Python threads do not queue. The lock is only held with the GIL, so `fork` never
/// copies it locked.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// Read at import, as OpenMP itself does. To start its workers, Dask later sets it to 1 in the
/// user's own process, and leaves it so.
pub static OPENMP_LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| limit("OMP_NUM_THREADS"));

fn limit(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok().filter(|&limit| limit > 0)
}

/// The threads to work on, and a function to call with the steps done and the steps in all.
#[derive(FromPyObject)]
pub struct Job(Threads, Option<Py<PyAny>>);

#[derive(FromPyObject)]
enum Threads {
    /// `n_jobs`.
    Own(i64),
    Shared(Py<Pool>),
}

/// Threads that the calls of one resampling share, so that those which have finished their own
/// fold help with the others.
#[pyclass(frozen, module = "sapwood._core")]
pub struct Pool(Lease);

#[pymethods]
impl Pool {
    #[new]
    fn new(py: Python<'_>, n_threads: usize) -> PyResult<Self> {
        Lease::new(py, n_threads).map(Self)
    }

    #[getter]
    fn n_threads(&self) -> usize {
        self.0.pool().current_num_threads()
    }
}

/// A pool and the process that started it. It becomes idle again when this is dropped.
struct Lease(Option<(u32, ThreadPool)>);

impl Lease {
    fn new(py: Python<'_>, n_threads: usize) -> PyResult<Self> {
        Ok(Self(Some((std::process::id(), take_pool(py, n_threads)?))))
    }

    fn pool(&self) -> &ThreadPool {
        &self.0.as_ref().expect("only dropping takes the pool").1
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(owned) = self.0.take() {
            Python::try_attach(|py| return_pool(py, owned));
        }
    }
}

/// The threads that `n_jobs` stands for. A negative number counts back from the cores that
/// affinity, container quotas, and the limits set by joblib and Dask allow.
#[pyfunction]
pub fn thread_count(n_jobs: i64) -> usize {
    if n_jobs > 0 {
        return n_jobs as usize;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let allowed =
        [*OPENMP_LIMIT, limit("RAYON_NUM_THREADS")].into_iter().flatten().fold(cores, usize::min);
    (allowed + 1).saturating_sub(n_jobs.unsigned_abs() as usize).max(1)
}

impl Job {
    /// For work with no estimator to set its threads.
    pub const DEFAULT: Self = Self(Threads::Own(-1), None);

    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Control) -> sapwood::Result<T> + Send,
    ) -> Result<T> {
        let own;
        let pool = match &self.0 {
            Threads::Own(n_jobs) => {
                own = Lease::new(py, thread_count(*n_jobs))?;
                own.pool()
            }
            Threads::Shared(shared) => shared.get().0.pool(),
        };
        let control = Control::new();
        let (mut result, mut interruption, mut cost) = (None, None, None);
        let is_metered = costs().is_some();
        py.detach(|| {
            pool.in_place_scope(|scope| {
                let (running, finished) = channel::<()>();
                scope.spawn(|_| {
                    let mut work = Some(work);
                    cost = run_metered(is_metered, &mut || {
                        result = work.take().map(|work| work(&control))
                    });
                    drop(running);
                });
                while interruption.is_none()
                    && finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout)
                {
                    interruption = Python::try_attach(|py| self.poll(py, &control).err()).flatten();
                }
                control.cancel();
            });
        });
        if let Some((costs, cost)) = costs().as_mut().zip(cost) {
            let caller = format!("{:?}", std::thread::current().id());
            costs.push((caller, cost.work.as_secs_f64(), cost.span.as_secs_f64()));
        }
        match (interruption, result) {
            (Some(error), _) => Err(error.into()),
            (None, result) => Ok(result.unwrap_or(Err(sapwood::Error::Cancelled))?),
        }
    }

    /// Runs work that turns a table into a matrix.
    pub fn map<'py>(
        &self,
        py: Python<'py>,
        x: &Matrix<'py>,
        work: impl FnOnce(&Features<'_>, &Control) -> sapwood::Result<Array2<f64>> + Send,
    ) -> Result<Floats<'py>> {
        let x = x.features()?;
        Ok(self.run(py, |control| work(&x, control))?.into_pyarray(py))
    }

    fn poll(&self, py: Python<'_>, control: &Control) -> PyResult<()> {
        py.check_signals()?;
        self.1.as_ref().map_or(Ok(()), |report| report.call1(py, control.progress()).map(drop))
    }
}

/// For each call, the thread that made it and the seconds of its work and its span.
type Costs = Vec<(String, f64, f64)>;

/// `None` unless calls are being metered. As with [`IDLE`], the lock is only held with the GIL.
fn costs() -> MutexGuard<'static, Option<Costs>> {
    static COSTS: Mutex<Option<Costs>> = Mutex::new(None);
    COSTS.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// For benchmarks: starts or stops [`sapwood::metered`] calls, and gives the costs of those so far.
#[pyfunction]
pub fn meter(is_on: bool) -> Costs {
    std::mem::replace(&mut *costs(), is_on.then(Vec::new)).unwrap_or_default()
}

fn run_metered(is_on: bool, work: &mut dyn FnMut()) -> Option<Cost> {
    if is_on {
        return Some(sapwood::metered(work).1);
    }
    work();
    None
}

fn take_pool(_: Python<'_>, n_threads: usize) -> PyResult<ThreadPool> {
    let mut idle = IDLE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    // A forked child has its parent's pools without their threads; even dropping one could hang.
    let process = std::process::id();
    idle.extract_if(.., |(owner, _)| *owner != process).for_each(std::mem::forget);
    if let Some(index) = idle.iter().rposition(|(_, pool)| pool.current_num_threads() == n_threads)
    {
        return Ok(idle.remove(index).1);
    }
    let builder =
        ThreadPoolBuilder::new().num_threads(n_threads).thread_name(|_| "sapwood".to_owned());
    builder.build().map_err(|error| {
        PyMemoryError::new_err(format!("cannot start {n_threads} threads ({error}): lower n_jobs"))
    })
}

fn return_pool(_: Python<'_>, owned: (u32, ThreadPool)) {
    let mut idle = IDLE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if idle.len() == MOST_IDLE_POOLS {
        idle.remove(0);
    }
    idle.push(owned);
}

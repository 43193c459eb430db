//! Turns a request that cannot fit in memory into an error, where Rust would abort.

use std::path::Path;

use ndarray::Array2;

use super::container;
use super::simd::CACHE_LINE;
use crate::{Error, Result};

/// Smaller requests are not worth a system call.
const SURE_TO_FIT: f64 = (1 << 20) as f64;
/// Smaller requests are not worth reading a container's limit for.
const WORTH_READING_LIMITS: f64 = (16 << 20) as f64;
/// Left free for the small allocations that follow a large one, which nothing checks.
const HEADROOM: f64 = (16 << 20) as f64;

/// Checks that the system would grant `bytes` more. `purpose` completes "... would need 3 GB".
///
/// The size is a float so that callers can multiply counts without overflow.
pub(crate) fn reserve(bytes: f64, purpose: impl FnOnce() -> String) -> Result<()> {
    if bytes < SURE_TO_FIT || (is_granted(bytes + HEADROOM) && fits_container(bytes)) {
        return Ok(());
    }
    Err(shortage(&purpose(), Some(bytes)))
}

/// How many of `n_tasks`, of `bytes` each beyond those that they `share`, may run at once: no more
/// than there are threads, or than there is room for, and at least one.
pub(crate) fn affordable_tasks(n_tasks: usize, share: f64, bytes: f64) -> usize {
    let mut at_once = n_tasks.clamp(1, rayon::current_num_threads());
    while at_once > 1 && reserve(share + at_once as f64 * bytes, String::new).is_err() {
        at_once /= 2;
    }
    at_once
}

/// Returns freed memory to the system. glibc would keep it for requests of a like size.
pub(crate) fn give_back() {
    // SAFETY: it touches only memory that is free.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}

fn is_granted(bytes: f64) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes as usize).is_ok();
    // Without this the compiler removes the allocation and assumes that it succeeds.
    std::hint::black_box(&probe);
    is_granted
}

fn fits_container(bytes: f64) -> bool {
    bytes < WORTH_READING_LIMITS
        || !cfg!(target_os = "linux")
        || container::free_bytes(Path::new("/")).is_none_or(|free| bytes + HEADROOM <= free as f64)
}

pub(crate) fn shortage(purpose: &str, bytes: Option<f64>) -> Error {
    let amount = match bytes {
        None => {
            return Error::Memory(format!("{purpose} would need more memory than is available"));
        }
        Some(bytes) if bytes < 1e9 => format!("{:.0} MB", bytes / 1e6),
        Some(bytes) => format!("{:.1} GB", bytes / 1e9),
    };
    Error::Memory(format!(
        "{purpose} would need about {amount} of memory, which is more than is available"
    ))
}

/// A matrix of zeros whose size the user's input decides.
pub(crate) fn matrix<T: Clone + Default>(rows: usize, columns: usize) -> Result<Array2<T>> {
    let bytes = rows as f64 * columns as f64 * size_of::<T>() as f64;
    reserve(bytes, || format!("a table of {rows} by {columns} numbers"))?;
    let matrix = Array2::from_elem((rows, columns), T::default());
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(matrix.as_ptr().cast(), bytes as usize);
    Ok(matrix)
}

/// A row-major table of zeros in which a short row lies within one cache line.
pub(crate) struct AlignedRows<T> {
    /// The rows begin at `start`, and at least a cache line follows the last.
    pub(crate) cells: Vec<T>,
    pub(crate) start: usize,
    pub(crate) stride: usize,
}

impl<T: Clone + Default> AlignedRows<T> {
    pub(crate) fn new(n_rows: usize, width: usize) -> Result<Self> {
        let per_line = CACHE_LINE / size_of::<T>();
        let stride = if width < per_line { width.next_power_of_two() } else { width };
        let spare_rows = (2 * per_line).div_ceil(stride);
        let cells = matrix::<T>(n_rows + spare_rows, stride)?.into_raw_vec_and_offset().0;
        let start = cells.as_ptr().align_offset(CACHE_LINE).min(per_line);
        Ok(Self { cells, start, stride })
    }
}

/// As NumPy does for large arrays. It spares most page faults, and misses in address translation.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: *const u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.align_offset(HUGE_PAGE);
    if let Some(length) = bytes.checked_sub(skipped).filter(|&length| length >= HUGE_PAGE) {
        // SAFETY: the range lies within one allocation, and this advice changes none of its contents.
        unsafe {
            libc::madvise(
                start.add(skipped).cast_mut().cast(),
                length / HUGE_PAGE * HUGE_PAGE,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

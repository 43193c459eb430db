//! Turns a request that cannot fit in memory into an error, where Rust would abort.

use ndarray::Array2;

use crate::{Error, Result};

/// Smaller requests are not worth a system call.
const SURE_TO_FIT: f64 = (16 << 20) as f64;

/// Checks that the system would grant `bytes` more. `purpose` completes "... would need 3 GB".
///
/// The size is a float so that callers can multiply counts without overflow.
pub(crate) fn reserve(bytes: f64, purpose: impl FnOnce() -> String) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    if bytes < SURE_TO_FIT || probe.try_reserve_exact(bytes as usize).is_ok() {
        // Without this the compiler removes the allocation and assumes that it succeeds.
        std::hint::black_box(&probe);
        return Ok(());
    }
    let (purpose, gigabytes) = (purpose(), bytes / 1e9);
    Err(Error::Memory(format!(
        "{purpose} would need about {gigabytes:.1} GB of memory, which is more than is available"
    )))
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

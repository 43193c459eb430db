//! Chooses the instruction set at run time. Each kernel has one generic source.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::{Error, Result};

/// A set of vector instructions that this processor has.
///
/// The default is the widest one, capped by the environment variable `SAPWOOD_SIMD`.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    pub(crate) level: Level,
    name: &'static str,
}

/// The values of `SAPWOOD_SIMD`, in the order of [`InstructionSet::available`].
const CAPS: [&str; 3] = ["baseline", "avx2", "avx512"];

impl InstructionSet {
    /// Every set that this processor can run, narrowest first. On Arm the baseline is NEON.
    pub fn available() -> Vec<Self> {
        let name = if cfg!(target_arch = "aarch64") { "neon" } else { "baseline" };
        let baseline = Self { level: Level::baseline(), name };
        #[cfg(target_arch = "x86_64")]
        let wider = {
            let detected = Level::new();
            [
                detected.as_avx2().map(|s| Self { level: Level::Avx2(s), name: "avx2" }),
                detected.as_avx512().map(|s| Self { level: Level::Avx512(s), name: "avx512" }),
            ]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let wider = [None::<Self>];
        std::iter::once(baseline).chain(wider.into_iter().flatten()).collect()
    }

    /// The widest set within `SAPWOOD_SIMD`, or an error if that names no set.
    pub fn from_environment() -> Result<Self> {
        let cap = std::env::var("SAPWOOD_SIMD").unwrap_or_default();
        let width = match cap.as_str() {
            "" => CAPS.len(),
            _ => CAPS.iter().position(|name| *name == cap).ok_or_else(|| {
                Error::Parameter(format!("SAPWOOD_SIMD must be one of {CAPS:?}, not {cap:?}"))
            })?,
        };
        Ok(Self::widest(width))
    }

    fn widest(cap: usize) -> Self {
        let available = Self::available();
        available[cap.min(available.len() - 1)]
    }

    /// `"baseline"`, `"avx2"`, `"avx512"` or `"neon"`.
    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Default for InstructionSet {
    fn default() -> Self {
        static CHOSEN: LazyLock<InstructionSet> = LazyLock::new(|| {
            InstructionSet::from_environment().unwrap_or(InstructionSet::widest(CAPS.len()))
        });
        *CHOSEN
    }
}

/// Evaluates the expression with `$simd` bound to the token of an [`InstructionSet`]. Only what is
/// inlined into the expression is compiled for that set, so kernels are `#[inline(always)]`.
macro_rules! dispatch {
    ($set:expr, $simd:pat => $body:expr) => {{
        match $set.level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(token) => $crate::runtime::simd::dispatch!(@on token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(token) => $crate::runtime::simd::dispatch!(@on token, $simd => $body),
            _ => {
                let token = $crate::runtime::simd::baseline();
                $crate::runtime::simd::dispatch!(@on token, $simd => $body)
            }
        }
    }};
    (@on $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
}
pub(crate) use dispatch;

/// In bytes.
pub(crate) const CACHE_LINE: usize = 64;

/// Starts to bring an address into the cache.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is a hint, which reads nothing and cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn baseline() -> fearless_simd::Sse2 {
    Level::baseline().as_sse2().expect("x86-64 has SSE2")
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub(crate) fn baseline() -> fearless_simd::Neon {
    Level::baseline().as_neon().expect("AArch64 has NEON")
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[inline(always)]
pub(crate) fn baseline() -> fearless_simd::Fallback {
    fearless_simd::Fallback::new()
}

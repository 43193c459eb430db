//! Past any of these, a formula is refused at once.

/// The most bytes in a formula.
pub const MAX_LENGTH: usize = 100_000;
/// The deepest nesting of brackets, calls, signs and powers.
pub const MAX_NESTING: usize = 32;
/// The most terms, at any step of the expansion.
pub const MAX_TERMS: usize = 5_000;
/// The most variables in one interaction.
pub const MAX_ORDER: usize = 16;
/// The most columns in the design matrix, counting every level of each factor.
pub const MAX_COEFFICIENTS: usize = 1_000_000;
/// The highest degree of `poly`, `bs` and the contrasts of `ordered`. The recurrence of orthogonal
/// polynomials fails at higher ones.
pub const MAX_DEGREE: usize = 20;
/// The most columns of one `ns` or `bs`.
pub const MAX_SPLINE_DF: usize = 100;
/// The most values in one `c()` or `from:to`, and the most intervals of one `cut`.
pub const MAX_VALUES: usize = 10_000;

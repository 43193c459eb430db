//! Decides, as R does, which factors keep all their levels in each term.

use std::collections::HashSet;

use super::expansion::Product;

/// For each variable of each term: whether it needs a column for every level, because the term
/// without it is within no earlier term. The answer means nothing for a numeric variable.
pub(super) fn needs_all_levels(
    terms: &[Product],
    is_factor: &[bool],
    has_intercept: bool,
) -> Vec<Vec<bool>> {
    let all: HashSet<&Product> = terms.iter().collect();
    let has_margin = |index: usize, variable: usize| {
        let margin: Product = terms[index].iter().copied().filter(|&v| v != variable).collect();
        let contains = |term: &Product| margin.iter().all(|v| term.binary_search(v).is_ok());
        margin.is_empty() || all.contains(&margin) || terms[..index].iter().any(contains)
    };
    let mut needs = Vec::new();
    // With no intercept the first factor keeps all its levels, even where it would have anyway.
    let mut lacks_constant = !has_intercept;
    for (index, term) in terms.iter().enumerate() {
        let needs_all = |&variable: &usize| {
            is_factor[variable]
                && (std::mem::take(&mut lacks_constant) || !has_margin(index, variable))
        };
        needs.push(term.iter().map(needs_all).collect());
    }
    needs
}

//! The functions of the formula language. Each is one entry in [`FUNCTIONS`].

mod bases;
mod call;
mod factors;
mod intervals;
mod numbers;
mod summaries;

pub(super) use self::call::Call;
use self::numbers::each;
use self::summaries::summary;
use super::binder::Binder;
use super::operand::Bound;
use super::syntax::{Argument, Expression, Fault};

type Bind = fn(&Call<'_>, &mut Binder<'_>) -> Bound;

pub(super) struct Function {
    name: &'static str,
    /// Whether it reads a column that is its argument as categories, whatever that holds.
    pub(super) makes_factor: bool,
    bind: Bind,
}

const fn function(name: &'static str, bind: Bind) -> Function {
    Function { name, makes_factor: false, bind }
}

const fn factor_maker(name: &'static str, bind: Bind) -> Function {
    Function { name, makes_factor: true, bind }
}

const FUNCTIONS: &[Function] = &[
    function("I", |call, binder| binder.operand(call.only_argument()?)),
    function("abs", |call, binder| each(call, binder, f64::abs)),
    factor_maker("as.factor", |call, binder| factors::convert(call, binder, false)),
    function("as.numeric", numbers::as_numeric),
    factor_maker("as.ordered", |call, binder| factors::convert(call, binder, true)),
    function("bs", bases::b_splines),
    function("c", numbers::concatenate),
    function("cbind", |call, _| {
        call.misplaced("the whole left side, as cbind(successes, failures)")
    }),
    function("ceiling", |call, binder| each(call, binder, f64::ceil)),
    function("cos", |call, binder| each(call, binder, f64::cos)),
    function("cut", intervals::cut),
    function("exp", |call, binder| each(call, binder, f64::exp)),
    factor_maker("factor", |call, binder| factors::factor(call, binder, false)),
    function("floor", |call, binder| each(call, binder, f64::floor)),
    function("ifelse", numbers::if_else),
    factor_maker("interaction", factors::interaction),
    function("log", numbers::log),
    function("log10", |call, binder| each(call, binder, f64::log10)),
    function("log1p", |call, binder| each(call, binder, f64::ln_1p)),
    function("log2", |call, binder| each(call, binder, f64::log2)),
    function("max", |call, binder| summary(call, binder, |sorted| sorted[sorted.len() - 1])),
    function("mean", |call, binder| summary(call, binder, summaries::mean)),
    function("median", |call, binder| summary(call, binder, summaries::median)),
    function("min", |call, binder| summary(call, binder, |sorted| sorted[0])),
    function("ns", bases::natural_splines),
    function("offset", |call, _| call.misplaced("a term of the right side")),
    factor_maker("ordered", |call, binder| factors::factor(call, binder, true)),
    function("pmax", |call, binder| numbers::extreme(call, binder, f64::max)),
    function("pmin", |call, binder| numbers::extreme(call, binder, f64::min)),
    function("poly", bases::polynomials),
    function("quantile", summaries::quantile),
    factor_maker("relevel", factors::relevel),
    function("round", |call, binder| each(call, binder, f64::round_ties_even)),
    function("scale", summaries::scale),
    function("sd", |call, binder| summary(call, binder, summaries::standard_deviation)),
    function("sin", |call, binder| each(call, binder, f64::sin)),
    function("sqrt", |call, binder| each(call, binder, f64::sqrt)),
];

/// The function that `call` names, with or without its R package.
pub(super) fn find(name: &str, call: &Expression) -> Result<&'static Function, Fault> {
    let packages = ["base::", "splines::", "stats::"];
    let bare = packages.iter().find_map(|package| name.strip_prefix(package)).unwrap_or(name);
    FUNCTIONS.iter().find(|function| function.name == bare).ok_or_else(|| {
        let names: Vec<&str> = FUNCTIONS.iter().map(|function| function.name).collect();
        call.fault(format!("there is no function '{name}'; the functions are {}", names.join(", ")))
    })
}

pub(super) fn call(
    expression: &Expression,
    name: &str,
    arguments: &[Argument],
    binder: &mut Binder<'_>,
) -> Bound {
    (find(name, expression)?.bind)(&Call { expression, name, arguments }, binder)
}

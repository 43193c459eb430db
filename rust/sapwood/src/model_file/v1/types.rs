//! Format 1, frozen: postcard, which has no names, so the order of fields and variants is the format.
//!
//! The types that can be serialised are migrated by their names.

use serde::{Deserialize, Serialize, Serializer};

#[derive(Deserialize)]
pub(super) enum Model<'a> {
    Forest(#[serde(borrow)] Forest<'a>),
    DecisionTree(Box<DecisionTree>),
    Neighbors(Neighbors),
    Linear(Linear),
    Logistic(Logistic),
    NaiveBayes(NaiveBayes),
    Discriminant(Discriminant),
}

/// Declares structs whose fields the migration can read.
macro_rules! records {
    ($derive:meta; $(struct $name:ident $(<$life:lifetime>)? {
        $($(#[$option:meta])* $field:ident: $type:ty),* $(,)?
    })*) => {$(
        #[$derive]
        pub(super) struct $name $(<$life>)? {
            $($(#[$option])* pub(super) $field: $type,)*
        }
    )*};
}

/// Declares enums under the names that parameters have.
macro_rules! choices {
    ($(enum $name:ident $variants:tt)*) => {$(
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name $variants
    )*};
}

choices! {
    enum ColumnKind { Number, Date, Duration, Category, Ordered }
    enum ClassWeight { Balanced, ByLabel(Vec<(Value, f64)>) }
    enum Criterion { SquaredError, Gini, Entropy }
    enum Amount { Sqrt, Log2, Count(usize), Fraction(f64) }
    enum Voting { Soft, Hard }
    enum PruneBy { Errors, Impurity }
    enum Folds { Count(usize), Given(Vec<(Vec<usize>, Vec<usize>)>) }
    enum Weights { Uniform, Distance }
    enum Metric { Euclidean, Manhattan }
    enum Algorithm { Auto, Brute, KdTree }
    enum MultiClass { Multinomial, Ovr }
    enum Priors { ByLabel(Vec<(Value, f64)>), InOrder(Vec<f64>) }
    enum Covariance { Pooled, PerClass }
}

records! {
    derive(Serialize, Deserialize);

    struct Schema { columns: Vec<Column>, named: bool, classes: Vec<Value> }
    struct Column { name: String, kind: ColumnKind, levels: Vec<Value> }
    struct ForestParams {
        n_estimators: usize,
        criterion: Criterion,
        max_features: Option<Amount>,
        max_features_per_tree: Option<Amount>,
        min_samples_split: usize,
        min_samples_leaf: usize,
        max_depth: Option<usize>,
        max_leaf_nodes: Option<usize>,
        bootstrap: bool,
        max_samples: Option<Amount>,
        balanced_bootstrap: bool,
        class_weight: Option<ClassWeight>,
        voting: Voting,
        oob_score: bool,
        quantiles: bool,
        random_state: Option<u64>,
    }
    struct TreeParams {
        criterion: Criterion,
        cp: f64,
        min_samples_split: usize,
        min_samples_leaf: Option<usize>,
        max_depth: Option<usize>,
        max_leaf_nodes: Option<usize>,
        class_weight: Option<ClassWeight>,
        prune_by: PruneBy,
        cv: Option<Folds>,
        random_state: Option<u64>,
    }
    struct NeighborsParams {
        n_neighbors: usize,
        weights: Weights,
        metric: Metric,
        standardize: bool,
        algorithm: Algorithm,
    }
    struct LinearParams { fit_intercept: bool, l2: f64 }
    struct LogisticParams {
        multi_class: MultiClass,
        l2: f64,
        fit_intercept: bool,
        reference: Option<Value>,
        class_weight: Option<ClassWeight>,
        max_iter: usize,
        tol: Option<f64>,
        standard_errors: Option<bool>,
    }
    struct Outcome {
        deviance: f64,
        null_deviance: f64,
        n_parameters: usize,
        n_iterations: usize,
        converged: bool,
        separated_by: Option<Vec<usize>>,
    }
    struct NaiveBayesParams { priors: Option<Priors>, laplace: f64 }
    struct DiscriminantParams { covariance: Covariance, priors: Option<Priors>, shrinkage: f64 }
}

records! {
    derive(Deserialize);

    struct Matrix { _version: u8, shape: (usize, usize), cells: Vec<f64> }

    struct Tree {
        tags: Vec<u8>,
        columns: Vec<u32>,
        cuts: Vec<f64>,
        subsets: Vec<u32>,
        orders: Vec<(u32, Vec<u32>)>,
        weights: LeafWeights,
        values: Vec<f64>,
        classes: Vec<u32>,
        ends: Vec<u32>,
    }
    struct DecisionTree {
        params: TreeParams,
        schema: Schema,
        tree: Tree,
        _n_classes: usize,
        split_impurities: Vec<f64>,
        leaf_impurities: Vec<f64>,
        leaf_rows: Vec<u32>,
        complexities: Vec<f64>,
        value_scale: f64,
        cv_errors: Vec<(f64, f64)>,
    }
    struct Forest<'a> {
        params: ForestParams,
        seed: u64,
        schema: Schema,
        /// Each is a [`Tree`].
        #[serde(borrow)]
        trees: Vec<&'a [u8]>,
        gains: Vec<f64>,
        out_of_bag: Option<OutOfBag>,
        distributions: Option<Distributions>,
    }
    struct OutOfBag {
        outputs: Matrix,
        score: f64,
        error_curve: Vec<f64>,
        confusion: Vec<(u32, u32, f64)>,
    }
    struct Distributions {
        targets: Vec<f64>,
        weights: Vec<f64>,
        leaves: Vec<LeafRows>,
        tails: Vec<(f64, f64)>,
    }
    struct LeafRows { rows: Vec<u32>, bounds: Vec<u32> }

    struct Neighbors {
        params: NeighborsParams,
        schema: Schema,
        scaling: Vec<(f64, f64)>,
        unit: f64,
        points: Matrix,
        target: Target,
    }

    struct Design { terms: Vec<Term>, shifts: Vec<f64>, scales: Vec<f64> }
    struct Linear {
        params: LinearParams,
        schema: Schema,
        design: Design,
        coefficients: Vec<f64>,
        aliased: Vec<usize>,
        covariance_root: Matrix,
        n_rows: usize,
        sigma: f64,
        unexplained: f64,
    }
    struct Logistic {
        params: LogisticParams,
        schema: Schema,
        design: Design,
        coefficients: Matrix,
        _term_names: Vec<String>,
        aliased: Vec<usize>,
        reference: Option<usize>,
        equations: Vec<Equation>,
        outcomes: Vec<Outcome>,
        n_rows: usize,
    }
    struct Equation { class: usize, estimates: Vec<f64>, std_errors: Vec<f64> }

    struct Prevalence { totals: Vec<f64>, priors: Vec<f64> }
    struct NaiveBayes {
        params: NaiveBayesParams,
        schema: Schema,
        prevalence: Prevalence,
        means: Matrix,
        deviations: Matrix,
        tables: Vec<(usize, Matrix)>,
    }
    struct Discriminant {
        params: DiscriminantParams,
        schema: Schema,
        design: Design,
        prevalence: Prevalence,
        means: Matrix,
        spreads: Vec<Spread>,
        white_means: Matrix,
        slopes: Matrix,
    }
    struct Spread { covariance: Matrix, whitener: Matrix, log_determinant: f64 }
}

#[derive(Deserialize)]
pub(super) enum LeafWeights {
    Whole(Vec<u32>),
    Real(Vec<f64>),
}

#[derive(Deserialize)]
pub(super) enum Target {
    Values(Vec<f64>),
    Classes(Vec<u32>),
}

#[derive(Deserialize)]
pub(super) enum Term {
    Intercept,
    Number { column: usize },
    Dummy { column: usize, level: usize },
}

#[derive(Deserialize)]
pub(super) enum Value {
    Missing,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Missing => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Float(value) => value.serialize(serializer),
            Self::Text(value) => value.serialize(serializer),
        }
    }
}

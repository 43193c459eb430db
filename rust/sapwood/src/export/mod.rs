//! A fitted model restated as plain arithmetic, from which other formats are written.
//!
//! A row's *scores* are a start, plus its columns' effects, plus the leaves that it reaches. A
//! transform makes them the model's outputs. Offsets, calibration and thresholds are not included.
//!
//! A categorical column is read as a *slot*: a level's code, or the two numbers after the last
//! code, for an unseen level and then for a missing value.

mod effects;
mod trees;

use serde::Serialize;

pub use self::effects::Effect;
pub use self::trees::{Feature, TreeGroup};
use crate::boosting::{Boosting, Loss};
use crate::predictor::{Tree, channels};
use crate::{Error, Model, Predict, Result, Schema};

/// How a model's outputs follow from a row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recipe {
    /// One for each score. Minus infinity rules out a class.
    pub starts: Vec<f64>,
    /// Those of a linear model.
    pub effects: Vec<Effect>,
    /// The trees, in groups that each read few features.
    pub trees: Vec<TreeGroup>,
    /// What is done with the scores.
    pub transform: Transform,
}

/// From scores to outputs. With two classes and one score, that is for the second class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Transform {
    /// The scores are divided by this number of trees.
    Mean(usize),
    /// The inverse of the link that R gives this name.
    Link(&'static str),
    /// The scores are logarithms of the probabilities, up to a constant.
    Softmax,
    /// Each score is a class's log odds against the rest. The probabilities are scaled to sum to 1.
    OneVersusRest,
}

impl Recipe {
    /// That of the model inside any calibration. It is an error for kinds that have none.
    pub fn of(model: &Model) -> Result<Self> {
        match model.base() {
            Model::DecisionTree(tree) => Self::averaged([&tree.fitted.tree], tree.schema()),
            Model::Forest(forest) => Self::averaged(&forest.trees, forest.tree_schema()),
            Model::Boosting(boosted) => Self::boosted(boosted),
            Model::Linear(linear) => Self::linear(linear.predictor(), Transform::Link("identity")),
            Model::Glm(glm) => Self::linear(glm.predictor(), Transform::Link(glm.link().name())),
            Model::Logistic(logistic) => {
                let transform = match logistic.schema().classes.len() {
                    2 => Transform::Link("logit"),
                    _ if logistic.report.reference.is_none() => Transform::OneVersusRest,
                    _ => Transform::Softmax,
                };
                let mut recipe = Self::linear(&logistic.predictor, transform)?;
                logistic.absent.iter().for_each(|&class| recipe.starts[class] = f64::NEG_INFINITY);
                Ok(recipe)
            }
            _ => Err(Error::Parameter(
                "only boosting, forests, trees and linear models can be exported".to_owned(),
            )),
        }
    }

    /// Its trees read the user's columns and then the derived ones.
    fn boosted(model: &Boosting) -> Result<Self> {
        let n_scores = model.baselines.len();
        let trees = (model.chains.iter().enumerate())
            .flat_map(|(at, chain)| chain.trees.iter().map(move |tree| (tree, at % n_scores)));
        let transform = match model.params().loss {
            Loss::LogLoss if n_scores > 1 => Transform::Softmax,
            Loss::LogLoss => Transform::Link("logit"),
            Loss::Poisson | Loss::Gamma | Loss::Tweedie => Transform::Link("log"),
            Loss::SquaredError | Loss::AbsoluteError | Loss::Huber | Loss::Quantile => {
                Transform::Link("identity")
            }
        };
        let trees = trees::grouped(trees, &model.schema)?;
        Ok(Self { starts: model.baselines.clone(), effects: Vec::new(), trees, transform })
    }

    fn averaged<'a>(trees: impl IntoIterator<Item = &'a Tree>, schema: &Schema) -> Result<Self> {
        let trees = Vec::from_iter(trees.into_iter().map(|tree| (tree, 0)));
        Ok(Self {
            starts: vec![0.0; channels(schema.n_outputs())],
            effects: Vec::new(),
            transform: Transform::Mean(trees.len()),
            trees: trees::grouped(trees, schema)?,
        })
    }
}

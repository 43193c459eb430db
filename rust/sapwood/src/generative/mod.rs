//! Classifiers that model each class's distribution: naive Bayes, LDA and QDA.
//!
//! ```
//! use sapwood::generative::{DiscriminantParams, Priors};
//! use sapwood::ndarray::array;
//! use sapwood::{Dataset, Fit, Predict};
//!
//! let x = array![[0.0], [2.0], [4.0], [6.0]];
//! let lda = DiscriminantParams::linear().fit(&Dataset::classification(&x, [0, 0, 1, 1])?)?;
//! assert!((lda.predict_proba(&array![[4.0]])?[[0, 1]] - 0.8808).abs() < 1e-4);
//! let rare = lda.with_priors(Some(Priors::InOrder(vec![0.99, 0.01])))?;
//! assert_eq!(rare.predict_labels(&array![[4.0]])?, [0.into()]);
//! # Ok::<(), sapwood::Error>(())
//! ```

mod discriminant;
mod naive_bayes;
mod normal;
mod prevalence;

pub(crate) use self::discriminant::{Bordered, CovarianceMatrix, FittedCovariance};
pub use self::discriminant::{Covariance, Discriminant, DiscriminantParams};
pub use self::naive_bayes::{Distribution, LevelProbabilities, NaiveBayes, NaiveBayesParams};
pub(crate) use self::naive_bayes::{Gaussians, Multinomial, Numbers};
pub use self::normal::Quantity;
pub(crate) use self::prevalence::Prevalence;
pub use self::prevalence::Priors;

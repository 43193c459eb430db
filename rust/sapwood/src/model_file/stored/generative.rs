//! Naive Bayes, LDA and QDA.

use serde::{Deserialize, Serialize};

use super::design::StoredDesign;
use super::imputer::StoredImputer;
use super::{Array, Matrix, restore_all};
use crate::generative::{
    Bordered, CovarianceMatrix, Discriminant, DiscriminantParams, FittedCovariance, Gaussians,
    Multinomial, NaiveBayes, NaiveBayesParams, Numbers, Prevalence,
};
use crate::{Result, Schema};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredPrevalence<'a> {
    #[serde(borrow)]
    pub(crate) totals: Array<'a, f64>,
    pub(crate) priors: Array<'a, f64>,
}

impl<'a> StoredPrevalence<'a> {
    fn new(prevalence: &'a Prevalence) -> Self {
        Self { totals: Array::from(&prevalence.totals), priors: Array::from(&prevalence.priors) }
    }

    fn restore(self) -> Result<Prevalence> {
        Ok(Prevalence { totals: self.totals.restore()?, priors: self.priors.restore()? })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredNumbers<'a> {
    Gaussian {
        #[serde(borrow)]
        means: Matrix<'a>,
        deviations: Matrix<'a>,
    },
    Multinomial {
        logs: Matrix<'a>,
    },
}

impl<'a> StoredNumbers<'a> {
    fn new(numbers: &'a Numbers) -> Self {
        match numbers {
            Numbers::Gaussian(Gaussians { means, deviations }) => {
                Self::Gaussian { means: means.into(), deviations: deviations.into() }
            }
            Numbers::Multinomial(Multinomial { logs }) => Self::Multinomial { logs: logs.into() },
        }
    }

    fn restore(self) -> Result<Numbers> {
        Ok(match self {
            Self::Gaussian { means, deviations } => Numbers::Gaussian(Gaussians {
                means: means.restore()?,
                deviations: deviations.restore()?,
            }),
            Self::Multinomial { logs } => {
                Numbers::Multinomial(Multinomial { logs: logs.restore()? })
            }
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredNaiveBayes<'a> {
    pub(crate) params: NaiveBayesParams,
    #[serde(borrow)]
    pub(crate) prevalence: StoredPrevalence<'a>,
    pub(crate) numbers: StoredNumbers<'a>,
    pub(crate) tables: Vec<(usize, Matrix<'a>)>,
}

impl<'a> StoredNaiveBayes<'a> {
    pub(crate) fn new(model: &'a NaiveBayes) -> Self {
        Self {
            params: model.params.clone(),
            prevalence: StoredPrevalence::new(&model.prevalence),
            numbers: StoredNumbers::new(&model.numbers),
            tables: model.tables.iter().map(|(column, table)| (*column, table.into())).collect(),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<NaiveBayes> {
        Ok(NaiveBayes {
            params: self.params,
            schema,
            prevalence: self.prevalence.restore()?,
            numbers: self.numbers.restore()?,
            tables: restore_all(self.tables, |(column, table)| Ok((column, table.restore()?)))?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredDiscriminant<'a> {
    pub(crate) params: DiscriminantParams,
    pub(crate) imputer: Option<StoredImputer<'a>>,
    #[serde(borrow)]
    pub(crate) design: StoredDesign<'a>,
    pub(crate) prevalence: StoredPrevalence<'a>,
    pub(crate) means: Matrix<'a>,
    pub(crate) covariances: Vec<StoredCovariance<'a>>,
    pub(crate) white_means: Matrix<'a>,
    pub(crate) slopes: Matrix<'a>,
}

impl<'a> StoredDiscriminant<'a> {
    pub(crate) fn new(model: &'a Discriminant) -> Self {
        Self {
            params: model.params.clone(),
            imputer: model.imputer.as_ref().map(StoredImputer::new),
            design: StoredDesign::new(&model.design),
            prevalence: StoredPrevalence::new(&model.prevalence),
            means: Matrix::from(&model.means),
            covariances: model.covariances.iter().map(StoredCovariance::new).collect(),
            white_means: Matrix::from(&model.white_means),
            slopes: Matrix::from(&model.slopes),
        }
    }

    pub(crate) fn restore(self, schema: Schema) -> Result<Discriminant> {
        let (imputer, schema) = StoredImputer::restore(self.imputer, schema)?;
        Ok(Discriminant {
            params: self.params,
            imputer,
            design: self.design.restore(&schema)?,
            schema,
            prevalence: self.prevalence.restore()?,
            means: self.means.restore()?,
            covariances: restore_all(self.covariances, StoredCovariance::restore)?,
            white_means: self.white_means.restore()?,
            slopes: self.slopes.restore()?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredCovariance<'a> {
    #[serde(borrow)]
    pub(crate) matrix: StoredCovarianceMatrix<'a>,
    pub(crate) whitener: Matrix<'a>,
    pub(crate) log_determinant: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StoredCovarianceMatrix<'a> {
    Full(#[serde(borrow)] Matrix<'a>),
    Bordered {
        start: usize,
        diagonal: Array<'a, f64>,
        low_rank: Matrix<'a>,
        border: Matrix<'a>,
        rest: Matrix<'a>,
    },
}

impl<'a> StoredCovariance<'a> {
    fn new(covariance: &'a FittedCovariance) -> Self {
        let matrix = match &covariance.matrix {
            CovarianceMatrix::Full(full) => StoredCovarianceMatrix::Full(full.into()),
            CovarianceMatrix::Bordered(matrix) => StoredCovarianceMatrix::Bordered {
                start: matrix.start,
                diagonal: matrix.diagonal.to_vec().into(),
                low_rank: Matrix::from(&matrix.low_rank),
                border: Matrix::from(&matrix.border),
                rest: Matrix::from(&matrix.rest),
            },
        };
        Self {
            matrix,
            whitener: Matrix::from(&covariance.whitener),
            log_determinant: covariance.log_determinant,
        }
    }

    fn restore(self) -> Result<FittedCovariance> {
        let matrix = match self.matrix {
            StoredCovarianceMatrix::Full(full) => CovarianceMatrix::Full(full.restore()?),
            StoredCovarianceMatrix::Bordered { start, diagonal, low_rank, border, rest } => {
                CovarianceMatrix::Bordered(Box::new(Bordered {
                    start,
                    diagonal: diagonal.restore()?.into(),
                    low_rank: low_rank.restore()?,
                    border: border.restore()?,
                    rest: rest.restore()?,
                }))
            }
        };
        Ok(FittedCovariance {
            matrix,
            whitener: self.whitener.restore()?,
            log_determinant: self.log_determinant,
        })
    }
}

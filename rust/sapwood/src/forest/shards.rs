//! Builds one forest from parts that were grown apart, such as on the workers of a cluster.

use std::ops::Range;

use super::fit::Member;
use super::replay::Replay;
use super::sampling::{Bootstrap, HeavyRows};
use super::{Forest, ForestParams};
use crate::error::ensure;
use crate::numeric::shares;
use crate::runtime::parallel;
use crate::{Control, Dataset, Error, Result};

impl ForestParams {
    fn shared_seed(&self) -> Result<u64> {
        self.random_state.ok_or_else(|| {
            Error::Parameter("the parts of a forest need a common random_state".to_owned())
        })
    }

    /// Grows some of the trees, for [`Self::join_members`].
    pub(crate) fn grow_members(
        &self,
        data: &Dataset<'_>,
        trees: Range<usize>,
        control: &Control,
    ) -> Result<Vec<Member>> {
        let seed = self.shared_seed()?;
        Ok(self
            .with_training_rows(data, seed, control, |data| self.grow(data, seed, trees, control))?
            .0)
    }

    /// The forest whose trees, in order, are `members`. They are checked against `data`.
    pub(crate) fn join_members(
        &self,
        data: &Dataset<'_>,
        members: Vec<Member>,
        control: &Control,
    ) -> Result<Forest> {
        let join = |data: &Dataset<'_>| self.join(data, members, control);
        let (forest, derivation) =
            self.with_training_rows(data, self.shared_seed()?, control, join)?;
        Ok(Forest { derivation, ..forest })
    }

    fn join(
        &self,
        data: &Dataset<'_>,
        mut members: Vec<Member>,
        control: &Control,
    ) -> Result<Forest> {
        let seed = self.shared_seed()?;
        ensure!(
            members.len() == self.n_estimators,
            Parameter,
            "the shards hold {} of {} trees",
            members.len(),
            self.n_estimators
        );
        members.iter().try_for_each(|member| member.validate(data, self.quantiles))?;
        if self.needs_left_out() {
            let bootstrap = Bootstrap::new(self, data, HeavyRows::CountMore)?;
            for (member, left_out) in
                members.iter_mut().zip(bootstrap.left_out(seed, self.n_estimators))
            {
                member.left_out = Some(left_out);
            }
        }
        self.assemble(members, seed, data, control)
    }
}

impl Forest {
    /// One forest with the trees of several that were fitted on different rows under one schema.
    ///
    /// It has the first one's parameters, and no out-of-bag results or quantiles, which belong to rows.
    pub fn pool(forests: &[&Self]) -> Result<Self> {
        let first = forests
            .first()
            .ok_or_else(|| Error::Parameter("there are no forests to pool".to_owned()))?;
        ensure!(
            forests.iter().all(|forest| forest.schema == first.schema),
            Data,
            "the forests differ in their columns or classes"
        );
        ensure!(
            !first.derivation.as_ref().is_some_and(|own| own.reads_words()),
            Data,
            "forests that read words each have their own scores, and cannot be pooled"
        );
        let trees: Vec<_> =
            forests.iter().flat_map(|forest| forest.trees.iter().cloned()).collect();
        let mut gains = vec![0.0; first.gains.len()];
        // Each part has its own scale for the target, so shares are pooled and not gains.
        forests.iter().for_each(|forest| parallel::add_to(&mut gains, &shares(&forest.gains)));
        let params = first.params.clone().n_estimators(trees.len()).quantiles(false);
        params.limits(gains.len())?;
        Ok(Self {
            params,
            seed: first.seed,
            replay: Replay::Pooled,
            schema: first.schema.clone(),
            derivation: first.derivation.clone(),
            trees,
            gains,
            out_of_bag: None,
            distributions: None,
        })
    }
}

//! Expands the right side into terms, in the order of R's `terms`.

use std::collections::{HashMap, HashSet};

use super::syntax::{Expression, Fault, Node, Operator};
use super::{MAX_ORDER, MAX_TERMS};

/// Bounds the time. Only a formula that makes the same terms over and over reaches it.
const MAX_STEPS: usize = 1_000 * MAX_TERMS;

/// The variables that a term multiplies, as rising positions in [`Expansion::variables`].
pub(super) type Product = Vec<usize>;

pub(super) struct Expansion {
    /// Columns and calls, in the order of their first mention. Some may be in no term.
    pub(super) variables: Vec<Expression>,
    /// Main effects, then products of two variables, and so on.
    pub(super) terms: Vec<Product>,
    /// The calls of `offset`.
    pub(super) offsets: Vec<Expression>,
    pub(super) has_intercept: bool,
}

impl Expansion {
    /// `dot` names the columns that `.` stands for, and `left` those that the left side reads.
    pub(super) fn new(
        right: &Expression,
        dot: &[&str],
        left: &HashSet<&str>,
    ) -> Result<Self, Fault> {
        let expansion =
            Self { variables: vec![], terms: vec![], offsets: vec![], has_intercept: true };
        let positions = HashMap::new();
        let mut expander =
            Expander { expansion, dot, left, positions, is_removing: false, n_steps: 0 };
        let mut terms = expander.expand(right, Role::Added)?.in_order;
        terms.sort_by_key(Vec::len);
        Ok(Self { terms, ..expander.expansion })
    }

    /// The positions of the variables that are in some term, rising.
    pub(super) fn used_variables(&self) -> Vec<usize> {
        union(&self.terms)
    }
}

/// The variables that are in any of `terms`.
fn union<'a>(terms: impl IntoIterator<Item = &'a Product>) -> Product {
    let mut variables: Product = terms.into_iter().flatten().copied().collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// R would read `a + b > 1` as the one term `(a + b) > 1`, which is seldom what was meant.
fn refuse_swallowed_terms(condition: &Expression) -> Result<(), Fault> {
    condition.operands().into_iter().try_for_each(|operand| match &operand.node {
        _ if operand.is_condition() => refuse_swallowed_terms(operand),
        Node::Chain(_, rest)
            if matches!(rest[0].0, Operator::Plus | Operator::Minus | Operator::Star) =>
        {
            Err(operand.fault(
                "all of this would be part of the condition: put the condition in brackets, as in \
                 a + (b > 1), or inside I(), as in I(a + b > 1)",
            ))
        }
        _ => Ok(()),
    })
}

/// What happens to the terms of an expression.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Added,
    Removed,
    Crossed,
}

impl Role {
    fn negated(self) -> Self {
        match self {
            Self::Added => Self::Removed,
            Self::Removed => Self::Added,
            Self::Crossed => Self::Crossed,
        }
    }
}

#[derive(Clone, Default)]
struct TermSet {
    in_order: Vec<Product>,
    members: HashSet<Product>,
}

struct Expander<'a> {
    expansion: Expansion,
    dot: &'a [&'a str],
    /// The columns that the left side reads.
    left: &'a HashSet<&'a str>,
    /// Each variable's position, by its printed form.
    positions: HashMap<String, usize>,
    /// Whether the expression at hand follows a `-`.
    is_removing: bool,
    n_steps: usize,
}

impl Expander<'_> {
    fn expand(&mut self, expression: &Expression, role: Role) -> Result<TermSet, Fault> {
        let mut terms = TermSet::default();
        match &expression.node {
            Node::Brackets(inner) if inner.is_condition() => {
                self.add_variable(&mut terms, inner)?
            }
            Node::Brackets(inner) => return self.expand(inner, role),
            Node::Chain(first, rest) if !expression.is_condition() => {
                return self.chain(first, rest, role);
            }
            Node::Chain(..) | Node::Not(_) => {
                refuse_swallowed_terms(expression)?;
                self.add_variable(&mut terms, expression)?;
            }
            Node::Negation(inner) if matches!(inner.node, Node::Number(_)) => {
                return self.expand(inner, role.negated());
            }
            Node::Negation(_) => {
                return Err(expression.fault("'-' removes a term from the ones before it"));
            }
            Node::Text(_) => {
                return Err(expression.fault("a column's name goes in `backticks`, not in quotes"));
            }
            Node::Number(number) => self.set_intercept(expression, *number, role)?,
            Node::Call(function, _) if function == "offset" => self.add_offset(expression, role)?,
            Node::Name(_) | Node::Call(..) => self.add_variable(&mut terms, expression)?,
            Node::Dot => {
                let mut names: Vec<String> = self.dot.iter().map(|&name| name.to_owned()).collect();
                if self.is_removing {
                    // A model's own table lacks the columns that its formula removes, and `.` must
                    // still remove them.
                    let named = self.expansion.variables.iter().filter_map(Expression::column);
                    names.extend(named.filter(|name| !self.left.contains(name)).map(str::to_owned));
                }
                for name in names {
                    let node = Node::Name(name);
                    let column = Expression { node, span: expression.span.clone() };
                    self.add_variable(&mut terms, &column)?;
                }
            }
        }
        Ok(terms)
    }

    fn set_intercept(&mut self, at: &Expression, number: f64, role: Role) -> Result<(), Fault> {
        if role == Role::Crossed || !(number == 0.0 || number == 1.0) {
            return Err(at.fault(
                "a number here can only add or remove the intercept, as + 1, - 1 or + 0; \
                 arithmetic goes inside I()",
            ));
        }
        self.expansion.has_intercept = (number == 1.0) == (role == Role::Added);
        Ok(())
    }

    fn add_offset(&mut self, call: &Expression, role: Role) -> Result<(), Fault> {
        if role != Role::Added {
            return Err(call.fault("an offset can only be added, with '+'"));
        }
        let offsets = &mut self.expansion.offsets;
        if self.positions.insert(call.to_string(), offsets.len()).is_none() {
            offsets.push(call.clone());
        }
        Ok(())
    }

    fn add_variable(&mut self, terms: &mut TermSet, variable: &Expression) -> Result<(), Fault> {
        let variables = &mut self.expansion.variables;
        let position = *self.positions.entry(variable.to_string()).or_insert_with(|| {
            variables.push(variable.clone());
            variables.len() - 1
        });
        self.insert(terms, vec![position], variable)
    }

    fn chain(
        &mut self,
        first: &Expression,
        rest: &[(Operator, Expression)],
        role: Role,
    ) -> Result<TermSet, Fault> {
        let is_sum = matches!(rest[0].0, Operator::Plus | Operator::Minus);
        let role = if is_sum { role } else { Role::Crossed };
        let mut terms = self.expand(first, role)?;
        for (operator, operand) in rest {
            if *operator == Operator::Caret {
                // R would read `x^2` as `x`, which is never what was meant.
                if matches!(first.node, Node::Name(_) | Node::Call(..)) {
                    return Err(operand.fault(
                        "'^' crosses several terms; for a power write I(x^2) or poly(x, 2)",
                    ));
                }
                terms = self.power(&terms, operand)?;
                continue;
            }
            let removes = *operator == Operator::Minus;
            let was_removing = self.is_removing;
            self.is_removing |= removes;
            let others = self.expand(operand, if removes { role.negated() } else { role })?;
            self.is_removing = was_removing;
            terms = self.apply(terms, *operator, others, operand)?;
        }
        Ok(terms)
    }

    fn apply(
        &mut self,
        mut left: TermSet,
        operator: Operator,
        right: TermSet,
        at: &Expression,
    ) -> Result<TermSet, Fault> {
        let added = match operator {
            Operator::Plus => right.in_order,
            Operator::Minus => {
                self.count_steps(left.in_order.len(), at)?;
                left.in_order.retain(|term| !right.members.contains(term));
                right.in_order.iter().for_each(|term| _ = left.members.remove(term));
                Vec::new()
            }
            Operator::Star => {
                let products = self.cross(&left.in_order, &right.in_order, at)?;
                [right.in_order, products.in_order].concat()
            }
            // `(a + b) / c` is `a + b + a:b:c`.
            Operator::Slash => {
                let all = union(&left.in_order);
                self.count_steps(left.in_order.len(), at)?;
                self.cross(&[all], &right.in_order, at)?.in_order
            }
            // `a %in% (b + c)` is `a:b:c`.
            Operator::In => {
                self.count_steps(right.in_order.len(), at)?;
                return self.cross(&left.in_order, &[union(&right.in_order)], at);
            }
            Operator::Colon => return self.cross(&left.in_order, &right.in_order, at),
            _ => return Err(at.fault("arithmetic goes inside I()")),
        };
        added.into_iter().try_for_each(|term| self.insert(&mut left, term, at))?;
        Ok(left)
    }

    fn power(&mut self, base: &TermSet, exponent: &Expression) -> Result<TermSet, Fault> {
        let order = match exponent.node {
            Node::Number(order) if order >= 1.0 && order.fract() == 0.0 => order as usize,
            _ => return Err(exponent.fault("the order of interactions must be a whole number")),
        };
        self.count_steps(base.in_order.len(), exponent)?;
        let mut terms = base.clone();
        for _ in 1..order.min(base.in_order.len().max(2)) {
            terms = self.cross(&base.in_order, &terms.in_order, exponent)?;
        }
        Ok(terms)
    }

    fn cross(
        &mut self,
        left: &[Product],
        right: &[Product],
        at: &Expression,
    ) -> Result<TermSet, Fault> {
        let mut terms = TermSet::default();
        for first in left {
            for second in right {
                self.insert(&mut terms, union([first, second]), at)?;
            }
        }
        Ok(terms)
    }

    fn insert(&mut self, terms: &mut TermSet, term: Product, at: &Expression) -> Result<(), Fault> {
        if term.len() > MAX_ORDER {
            let limit = format!("an interaction has more variables than the limit of {MAX_ORDER}");
            return Err(at.fault(limit));
        }
        if terms.members.insert(term.clone()) {
            terms.in_order.push(term);
        }
        if terms.in_order.len() > MAX_TERMS {
            return Err(at.fault(format!("this makes more terms than the limit of {MAX_TERMS}")));
        }
        self.count_steps(1, at)
    }

    fn count_steps(&mut self, n_steps: usize, at: &Expression) -> Result<(), Fault> {
        self.n_steps += n_steps;
        if self.n_steps > MAX_STEPS {
            return Err(at.fault(format!("expanding this passes the limit of {MAX_STEPS} steps")));
        }
        Ok(())
    }
}

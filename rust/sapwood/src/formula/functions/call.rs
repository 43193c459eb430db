//! Matches the arguments of a call to its function's parameters.

use crate::formula::operand::Bound;
use crate::formula::syntax::{Argument, Expression, Fault, Node};

pub(in crate::formula) struct Call<'a> {
    pub(super) expression: &'a Expression,
    pub(super) name: &'a str,
    /// At least one.
    pub(super) arguments: &'a [Argument],
}

impl<'a> Call<'a> {
    /// `expression`, if it is a call of `function`.
    pub(in crate::formula) fn of(expression: &'a Expression, function: &str) -> Option<Self> {
        let Node::Call(name, arguments) = &expression.node else { return None };
        (name == function).then_some(Self { expression, name, arguments })
    }

    /// The argument for each of `parameters`. As in R, names come first and may be cut short, and
    /// the other arguments go by position.
    pub(super) fn matched<const N: usize>(
        &self,
        parameters: [&str; N],
    ) -> Result<[Option<&'a Expression>; N], Fault> {
        let mut slots = [None; N];
        let named = self.arguments.iter().filter(|argument| argument.name.is_some());
        let unnamed = self.arguments.iter().filter(|argument| argument.name.is_none());
        for Argument { name, value } in named.chain(unnamed) {
            let begun = |&slot: &usize| parameters[slot].starts_with(name.as_deref().unwrap_or(""));
            let mut free = (0..N).filter(|&slot| slots[slot].is_none()).filter(begun);
            let slot = free.next().filter(|_| name.is_none() || free.next().is_none());
            let takes = || value.fault(format!("{}() takes {}", self.name, parameters.join(", ")));
            slots[slot.ok_or_else(takes)?] = Some(value);
        }
        Ok(slots)
    }

    /// An argument that the function cannot do without.
    pub(super) fn required(
        &self,
        argument: Option<&'a Expression>,
        parameter: &str,
    ) -> Result<&'a Expression, Fault> {
        argument.ok_or_else(|| self.fault(format!("{}() needs {parameter}", self.name)))
    }

    pub(in crate::formula) fn only_argument(&self) -> Result<&'a Expression, Fault> {
        match self.arguments {
            [Argument { name, value }] if name.as_deref().is_none_or(|name| name == "x") => {
                Ok(value)
            }
            _ => Err(self.fault(format!("{}() takes one argument", self.name))),
        }
    }

    /// All the arguments, whatever their names.
    pub(in crate::formula) fn values(&self) -> Vec<&'a Expression> {
        self.expression.operands()
    }

    /// For a function of any number of values: those, and the argument for each of `settings`.
    pub(super) fn values_and<const N: usize>(
        &self,
        settings: [&str; N],
    ) -> Result<(Vec<&'a Expression>, [Option<&'a Expression>; N]), Fault> {
        let mut values = Vec::new();
        let mut slots = [None; N];
        for Argument { name, value } in self.arguments {
            let Some(name) = name else {
                values.push(value);
                continue;
            };
            let slot = settings.iter().position(|setting| setting == name);
            let unknown = || value.fault(format!("{}() has no setting {name}", self.name));
            slots[slot.ok_or_else(unknown)?] = Some(value);
        }
        self.required(values.first().copied(), "a column")?;
        Ok((values, slots))
    }

    pub(in crate::formula) fn fault(&self, message: impl Into<String>) -> Fault {
        self.expression.fault(message)
    }

    /// For a function that has a meaning in one `place` only.
    pub(super) fn misplaced(&self, place: &str) -> Bound {
        Err(self.fault(format!("{}() can only be {place}", self.name)).into())
    }
}

/// A setting that is true or false.
pub(super) fn flag(argument: Option<&Expression>, default: bool) -> Result<bool, Fault> {
    argument.map_or(Ok(default), |given| {
        given.flag().ok_or_else(|| given.fault("expected TRUE or FALSE"))
    })
}

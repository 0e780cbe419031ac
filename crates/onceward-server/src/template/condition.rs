//! Templates that decide something, and so must be true or false.

use anyhow::{Result, anyhow, bail, ensure};
use minijinja::Value;

use super::{Missing, Template};

impl Template {
    /// Fails unless the value is true or false. A template that is not one expression must render as `true` or `false`.
    pub fn holds(&self, context: &Value) -> Result<bool> {
        if let Some(condition) = &self.0.condition {
            return Ok(self.evaluate(condition, context)?.is_true());
        }
        self.text(context)?.trim().parse().map_err(|_| anyhow!(self.not_a_condition()))
    }

    /// Fails if the template is plain text such as `event.amount > 5`, on which [`holds`](Self::holds) would always
    /// fail.
    pub fn check_condition(&self) -> Result<()> {
        let source = self.source().trim();
        let is_one_tag = source.starts_with("{{") && source.find("}}") == Some(source.len() - 2);
        let may_spell_one = is_one_tag || source.contains("{%") || source.parse::<bool>().is_ok();
        ensure!(self.is_expression() || may_spell_one, self.not_a_condition());
        Ok(())
    }

    fn not_a_condition(&self) -> String {
        format!("{self} is not a condition; write it as one {{{{ … }}}}")
    }
}

/// Whether a template failed only because it read something that is not there.
///
/// A condition on an answer is often written for one kind of answer, and names a field that the others
/// lack. Any other failure leaves open whether it would have held.
pub fn is_missing(error: &anyhow::Error) -> bool {
    error.is::<Missing>()
}

/// Whether a lookup's answer is found, absent or neither.
pub fn judge(found: &Template, absent: Option<&Template>, context: &Value) -> Result<Option<bool>> {
    match (found.holds(context), absent.map_or(Ok(false), |absent| absent.holds(context))) {
        (Err(error), _) | (_, Err(error)) if !is_missing(&error) => Err(error),
        (Ok(true), Ok(true)) => bail!("its answer is both found and absent"),
        (Ok(true), _) => Ok(Some(true)),
        (_, Ok(true)) => Ok(Some(false)),
        (Err(error), _) | (_, Err(error)) => Err(error),
        _ => Ok(None),
    }
}

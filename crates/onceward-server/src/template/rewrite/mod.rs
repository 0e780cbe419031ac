//! Rewriting a template, so that MiniJinja computes nothing itself.
//!
//! MiniJinja's operators work in binary floating point, repeat and join text, and take any value for a condition. They
//! cannot be replaced, but filters and tests can. So `{% if a * 2 > b %}` is parsed, and rewritten as
//! `{% if a|_multiply(2) is gt(b) is _true %}`. Anything that could never run, such as an unknown filter, is an error
//! here.

mod expression;
mod rewriter;

use std::collections::BTreeSet;

use minijinja::machinery::ast::{Expr, Macro, Stmt};
use minijinja::machinery::parse;

use self::rewriter::{Rewriter, Written};
use super::environment::cause;

pub(super) fn template(source: &str) -> Written {
    let tree = parse(source, "template", Default::default()).map_err(|error| cause(&error))?;
    Rewriter::run(source, |rewriter| rewriter.statement(&tree))
}

/// `source` is what `tree` was parsed from.
pub(super) fn value(source: &str, tree: &Expr<'_>) -> Written {
    Rewriter::run(source, |rewriter| rewriter.value(tree))
}

/// Like [`value`], for an expression that must be true or false.
pub(super) fn condition(source: &str, tree: &Expr<'_>) -> Written {
    Rewriter::run(source, |rewriter| rewriter.condition(tree))
}

impl<'a> Rewriter<'a> {
    fn run(source: &'a str, write: impl FnOnce(&mut Self) -> Written) -> Written {
        let mut rewriter = Self { source, macros: BTreeSet::new(), called: BTreeSet::new() };
        let written = write(&mut rewriter)?;
        match rewriter.called.difference(&rewriter.macros).find(|name| !expression::is_function(name)) {
            Some(name) => Err(format!("there is no function `{name}`")),
            None => Ok(written),
        }
    }

    fn statements(&mut self, statements: &[Stmt<'_>]) -> Written {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt<'_>) -> Written {
        match statement {
            Stmt::Template(template) => self.statements(&template.children),
            Stmt::EmitRaw(text) => Ok(["{% raw %}", text.raw, "{% endraw %}"].concat()),
            Stmt::EmitExpr(emit) => Ok(["{{ ", &self.value(&emit.expr)?, " }}"].concat()),
            Stmt::IfCond(choice) => {
                let test = self.condition(&choice.expr)?;
                self.block("if", &test, &choice.true_body, &choice.false_body)
            }
            Stmt::ForLoop(each) => {
                let mut head = format!("{} in {}", target(&each.target), self.value(&each.iter)?);
                if let Some(test) = &each.filter_expr {
                    head = format!("{head} if {}", self.condition(test)?);
                }
                head += if each.recursive { " recursive" } else { "" };
                self.block("for", &head, &each.body, &each.else_body)
            }
            Stmt::WithBlock(with) => {
                let assignments = with.assignments.iter().map(|(name, value)| self.assignment(name, value));
                let assignments = assignments.collect::<Result<Vec<_>, _>>()?;
                self.block("with", &assignments.join(", "), &with.body, &[])
            }
            Stmt::Set(set) => Ok(tag("set", &self.assignment(&set.target, &set.expr)?)),
            Stmt::SetBlock(set) => {
                let filters = set.filter.as_ref().map(|filters| self.value(filters)).transpose()?;
                self.block("set", &(target(&set.target) + &filters.unwrap_or_default()), &set.body, &[])
            }
            Stmt::FilterBlock(block) => {
                let filters = self.value(&block.filter)?;
                self.block("filter", filters.trim_start_matches('|'), &block.body, &[])
            }
            Stmt::AutoEscape(block) => {
                let enabled = self.value(&block.enabled)?;
                self.block("autoescape", &enabled, &block.body, &[])
            }
            Stmt::Macro(declared) => {
                self.macros.insert(declared.name.to_owned());
                let head = format!("{}({})", declared.name, self.parameters(declared)?);
                self.block("macro", &head, &declared.body, &[])
            }
            Stmt::CallBlock(block) => {
                let head = format!("({}) {}", self.parameters(&block.macro_decl)?, self.call(&block.call)?);
                self.block("call", &head, &block.macro_decl.body, &[])
            }
            Stmt::Do(action) => Ok(tag("do", &self.call(&action.call)?)),
            Stmt::Block(block) => self.block("block", block.name, &block.body, &[]),
            Stmt::Extends(_) | Stmt::Include(_) | Stmt::Import(_) | Stmt::FromImport(_) => {
                Err("there is no other template to extend, include or import".to_owned())
            }
        }
    }

    fn block(&mut self, keyword: &str, head: &str, body: &[Stmt<'_>], otherwise: &[Stmt<'_>]) -> Written {
        let mut written = tag(keyword, head) + &self.statements(body)?;
        if !otherwise.is_empty() {
            written = written + &tag("else", "") + &self.statements(otherwise)?;
        }
        Ok(written + &tag(&format!("end{keyword}"), ""))
    }

    fn assignment(&mut self, name: &Expr<'_>, value: &Expr<'_>) -> Written {
        Ok(format!("{} = {}", target(name), self.value(value)?))
    }

    fn parameters(&mut self, declared: &Macro<'_>) -> Written {
        let (bare, with_defaults) = declared.args.split_at(declared.args.len() - declared.defaults.len());
        let mut parameters = Vec::from_iter(bare.iter().map(target));
        for (name, default) in with_defaults.iter().zip(&declared.defaults) {
            parameters.push(self.assignment(name, default)?);
        }
        Ok(parameters.join(", "))
    }
}

fn tag(keyword: &str, rest: &str) -> String {
    ["{% ", keyword, " ", rest, " %}"].concat()
}

/// What is assigned to: a name, a namespace's member, or several of them.
fn target(names: &Expr<'_>) -> String {
    match names {
        Expr::Var(variable) => variable.id.to_owned(),
        Expr::GetAttr(member) => format!("{}.{}", target(&member.expr), member.name),
        Expr::List(list) => {
            format!("({})", String::from_iter(list.items.iter().map(|item| target(item) + ",")))
        }
        _ => String::new(),
    }
}

//! Expressions. Each is written so that a filter or a test can follow it with no brackets around it.

use minijinja::Value;
use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, Compare, CompareOpKind, Const, Expr, Filter, Spanned, UnaryOpKind,
};

use super::rewriter::{Rewriter, Written};
use crate::template::environment::BASE;
use crate::template::{exact, number};

/// MiniJinja's filters that would make text of anything, such as "None" of null.
const TEXT_FILTERS: [&str; 11] =
    ["capitalize", "e", "escape", "indent", "lower", "replace", "safe", "string", "title", "trim", "upper"];

pub(super) fn is_function(name: &str) -> bool {
    // A consumer's context has `sha256`; elsewhere, `Template::check_names` reports it.
    ["sha256", "loop", "caller"].contains(&name) || BASE.globals().any(|(global, _)| global == name)
}

/// `kind` is `filter` or `test`. Names that start with an underscore are reserved for the rewriter.
fn check_exists(kind: &str, name: &str) -> Result<(), String> {
    let exists = BASE.empty_state().perform_test(kind, &[Value::from(name)]).unwrap_or_default();
    if exists && !name.starts_with('_') { Ok(()) } else { Err(format!("there is no {kind} `{name}`")) }
}

impl Rewriter<'_> {
    pub(super) fn condition(&mut self, expression: &Expr<'_>) -> Written {
        Ok(match expression {
            Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
                let word = if matches!(both.op, BinOpKind::ScAnd) { "and" } else { "or" };
                format!("({} {word} {})", self.condition(&both.left)?, self.condition(&both.right)?)
            }
            _ => format!("{} is _true()", self.value(expression)?),
        })
    }

    pub(super) fn value(&mut self, expression: &Expr<'_>) -> Written {
        Ok(match expression {
            Expr::Var(variable) => variable.id.to_owned(),
            Expr::Const(constant) => self.constant(constant)?,
            Expr::GetAttr(member) => format!("{}.{}", self.container(&member.expr)?, member.name),
            Expr::GetItem(item) => {
                let (container, key) = (self.container(&item.expr)?, self.value(&item.subscript_expr)?);
                match item.subscript_expr {
                    Expr::Const(_) => format!("{container}[{key}]"),
                    _ => format!("({container}|_item({key}))"),
                }
            }
            Expr::Slice(slice) => {
                let bounds = [&slice.start, &slice.stop, &slice.step];
                let bounds =
                    bounds.map(|bound| bound.as_ref().map_or(Ok(String::new()), |bound| self.value(bound)));
                let bounds = bounds.into_iter().collect::<Result<Vec<_>, _>>()?;
                format!("{}[{}]", self.container(&slice.expr)?, bounds.join(":"))
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => format!("(not {})", self.condition(&unary.expr)?),
                UnaryOpKind::Neg => format!("{}|_negate", self.value(&unary.expr)?),
            },
            Expr::BinOp(binary) => self.binary(binary)?,
            Expr::Compare(chain) => self.chain(chain)?,
            Expr::IfExpr(choice) => {
                let (value, test) = (self.value(&choice.true_expr)?, self.condition(&choice.test_expr)?);
                match &choice.false_expr {
                    Some(otherwise) => format!("({value} if {test} else {})", self.value(otherwise)?),
                    None => format!("({value} if {test})"),
                }
            }
            Expr::Filter(filter) => self.filter(filter)?,
            Expr::Test(test) => {
                check_exists("test", test.name)?;
                format!("{} is {}({})", self.value(&test.expr)?, test.name, self.arguments(&test.args, "")?)
            }
            Expr::Call(call) => self.call(call)?,
            Expr::List(list) => format!("[{}]", self.items(&list.items)?),
            Expr::Tuple(tuple) => format!("({})", self.items(&tuple.items)?),
            Expr::Map(map) => {
                let members = map.keys.iter().zip(&map.values);
                let members =
                    members.map(|(key, value)| Ok(format!("{}: {}, ", self.value(key)?, self.value(value)?)));
                format!("{{ {} }}", members.collect::<Written>()?)
            }
        })
    }

    /// What stands before `.` or `[`.
    fn container(&mut self, expression: &Expr<'_>) -> Written {
        match expression {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) => self.value(expression),
            _ => Ok(format!("({})", self.value(expression)?)),
        }
    }

    fn items(&mut self, items: &[Expr<'_>]) -> Written {
        items.iter().map(|item| Ok(self.value(item)? + ", ")).collect()
    }

    fn constant(&self, constant: &Spanned<Const>) -> Written {
        let value = &constant.value;
        if let Some(text) = value.as_str() {
            return serde_json::to_string(text).map_err(|error| error.to_string());
        }
        if !value.is_number() || value.is_integer() {
            return Ok(value.to_string());
        }
        // The parser has rounded it to a double, so its digits come from the source.
        let span = constant.span();
        let digits = self.source[span.start_offset as usize..span.end_offset as usize].replace('_', "");
        Ok(if number::value(&digits).is_number() { digits } else { format!("\"{digits}\"|number") })
    }

    fn binary(&mut self, BinOp { op, left, right }: &BinOp<'_>) -> Written {
        let applied = match op {
            BinOpKind::ScAnd => return Ok(format!("({} and {})", self.condition(left)?, self.value(right)?)),
            // Outside a condition, `a or b` is how Jinja gives a fallback for an empty value.
            BinOpKind::ScOr => return Ok(format!("({} or {})", self.value(left)?, self.value(right)?)),
            BinOpKind::Concat => return Ok(format!("({} ~ {})", self.joined(left)?, self.joined(right)?)),
            BinOpKind::Add if is_words(left) || is_words(right) => {
                return Err("`+` adds numbers; join text with `~`".to_owned());
            }
            BinOpKind::Add => "|_add",
            BinOpKind::Sub => "|_subtract",
            BinOpKind::Mul => "|_multiply",
            BinOpKind::Div => "|_divide",
            BinOpKind::FloorDiv => "|_floor_divide",
            BinOpKind::Rem => "|_remainder",
            BinOpKind::Pow => "|_power",
            BinOpKind::Eq => " is eq",
            BinOpKind::Ne => " is ne",
            BinOpKind::Lt => " is lt",
            BinOpKind::Lte => " is le",
            BinOpKind::Gt => " is gt",
            BinOpKind::Gte => " is ge",
            BinOpKind::In => " is in",
        };
        Ok(format!("{}{applied}({})", self.value(left)?, self.value(right)?))
    }

    /// One side of `~`. A long chain of `~` is written without brackets, since the parser limits nesting.
    fn joined(&mut self, side: &Expr<'_>) -> Written {
        Ok(match side {
            Expr::BinOp(row) if matches!(row.op, BinOpKind::Concat) => {
                format!("{} ~ {}", self.joined(&row.left)?, self.joined(&row.right)?)
            }
            _ => self.value(side)? + "|_printable",
        })
    }

    /// `a < b < c` is `a < b and b < c`.
    fn chain(&mut self, chain: &Compare<'_>) -> Written {
        let (mut left, mut links) = (self.value(&chain.expr)?, Vec::new());
        for link in &chain.ops {
            let test = match link.op {
                CompareOpKind::Eq => "eq",
                CompareOpKind::Ne => "ne",
                CompareOpKind::Lt => "lt",
                CompareOpKind::Lte => "le",
                CompareOpKind::Gt => "gt",
                CompareOpKind::Gte => "ge",
                CompareOpKind::In => "in",
                CompareOpKind::NotIn => "not in",
            };
            let right = self.value(&link.expr)?;
            links.push(format!("{left} is {test}({right})"));
            left = right;
        }
        Ok(format!("({})", links.join(" and ")))
    }

    /// In a `filter` or `set` block a filter has no input, so the text starts with `|`.
    fn filter(&mut self, Filter { name, expr, args }: &Filter<'_>) -> Written {
        check_exists("filter", name)?;
        let input = expr.as_ref().map_or(Ok(String::new()), |input| self.value(input))?;
        let mut guard = if TEXT_FILTERS.contains(name) { "|_printable" } else { "" };
        let mut arguments = self.arguments(args, guard)?;
        // These name another filter or a test in an argument.
        let named = match *name {
            "map" => Some(("filter", 0)),
            "select" | "reject" => Some(("test", 0)),
            "selectattr" | "rejectattr" => Some(("test", 1)),
            _ => None,
        };
        if let Some((kind, place)) = named {
            match args.get(place) {
                Some(CallArg::Kwarg(..)) => {}
                Some(argument) => {
                    let other = constant_text(argument);
                    let other =
                        other.ok_or_else(|| format!("`{name}` needs the name of its {kind} in quotes"))?;
                    check_exists(kind, other)?;
                    if kind == "filter" && TEXT_FILTERS.contains(&other) {
                        guard = "|map('_printable')";
                    }
                }
                None if kind == "test" => arguments += "'_true'",
                None => {}
            }
        }
        Ok(format!("{input}{guard}|{name}({arguments})"))
    }

    pub(super) fn call(&mut self, call: &Call<'_>) -> Written {
        match &call.expr {
            Expr::Var(function) => drop(self.called.insert(function.id.to_owned())),
            Expr::GetAttr(method) => {
                let is_of_loop = matches!(&method.expr, Expr::Var(variable) if variable.id == "loop");
                if !is_of_loop || !["cycle", "changed"].contains(&method.name) {
                    return Err(format!(
                        "there is no method `{}`; use a filter, as in `x | upper`",
                        method.name
                    ));
                }
            }
            _ => return Err("only a function can be called".to_owned()),
        }
        Ok(format!("{}({})", self.value(&call.expr)?, self.arguments(&call.args, "")?))
    }

    /// Each argument is followed by `guard` and a comma.
    fn arguments(&mut self, arguments: &[CallArg<'_>], guard: &str) -> Written {
        let written = arguments.iter().map(|argument| {
            Ok(match argument {
                CallArg::Pos(value) => format!("{}{guard}, ", self.value(value)?),
                CallArg::Kwarg(name, value) => format!("{name}={}{guard}, ", self.value(value)?),
                CallArg::PosSplat(list) => format!("*{}, ", self.value(list)?),
                CallArg::KwargSplat(names) => format!("**{}, ", self.value(names)?),
            })
        });
        written.collect()
    }
}

fn constant_text<'a>(argument: &'a CallArg<'_>) -> Option<&'a str> {
    match argument {
        CallArg::Pos(Expr::Const(constant)) => constant.value.as_str(),
        _ => None,
    }
}

/// Text in quotes that no `| number` could read.
fn is_words(expression: &Expr<'_>) -> bool {
    let Expr::Const(constant) = expression else { return false };
    constant.value.as_str().is_some_and(|text| exact::parse(text).is_err())
}

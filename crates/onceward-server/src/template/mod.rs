//! MiniJinja templates in the config: strict about names and kinds, exact with numbers, and escaped for where their
//! output goes.

mod arithmetic;
mod compare;
mod condition;
mod decode;
mod environment;
mod escapes;
mod exact;
mod format;
pub mod json;
mod kind;
mod limits;
mod lists;
mod members;
pub mod number;
mod operands;
mod parse;
mod print;
#[cfg(test)]
mod properties;
mod rewrite;
mod shape;
#[cfg(test)]
mod tests;
pub mod variables;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use http::uri::PathAndQuery;
use minijinja::machinery::parse_expr;
use minijinja::{Environment, ErrorKind, Expression, Value};
use onceward::ledger::Amount;
use percent_encoding::utf8_percent_encode;

pub use self::condition::{is_missing, judge};
pub use self::decode::{STAND_IN, decode_base64};
use self::environment::{BASE, cause};
pub use self::escapes::{ALL_BUT_UNRESERVED, NEVER_IN_A_URL, html_escaped, json_escaped, url_escaped};
pub use self::exact::fits_a_double;
use self::limits::{MAX_OUTPUT, TOO_LARGE};
pub use self::print::printable;
use self::print::{EMPTY, HEADER, HTML, ID, TEXT, URL};
pub use self::shape::Shape;
use crate::from_text::deserialize_from_text;

#[derive(Clone)]
pub struct Template(Arc<Compiled>);

struct Compiled {
    source: String,
    environment: Environment<'static>,
    names: Vec<String>,
    /// Present if the source is one `{{ … }}`, whose value then keeps its type.
    expression: Option<Expression<'static, 'static>>,
    /// That expression again, as it is read where it must be true or false.
    condition: Option<Expression<'static, 'static>>,
}

/// Why a template failed, if it read something that is not there.
#[derive(Debug)]
struct Missing(String);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

deserialize_from_text!(Template);

impl FromStr for Template {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        Compiled::new(source).map(Arc::new).map(Self).map_err(|why| format!("in the template: {why}"))
    }
}

impl Compiled {
    fn new(source: &str) -> Result<Self, String> {
        let (mut environment, rewritten) = (BASE.clone(), rewrite::template(source)?);
        for name in [TEXT, ID, URL, HEADER, HTML] {
            environment.add_template_owned(name, rewritten.clone()).map_err(|error| cause(&error))?;
        }
        let inside = source.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let inside = inside.filter(|inside| !inside.contains("{{") && !inside.contains("{%"));
        let compile = |rewritten| BASE.compile_expression_owned(rewritten).map_err(|error| cause(&error));
        let (expression, condition) = match inside.and_then(|inside| Some((inside, parse_expr(inside).ok()?)))
        {
            Some((inside, _)) if inside.starts_with('-') => {
                return Err("`{{-` could negate or trim spaces; write `{{ -x }}` or `{{ x }}`".to_owned());
            }
            Some((inside, tree)) => (
                Some(compile(rewrite::value(inside, &tree)?)?),
                Some(compile(rewrite::condition(inside, &tree)?)?),
            ),
            None => (None, None),
        };
        let text = environment.get_template(TEXT).map_err(|error| cause(&error))?;
        let mut names = Vec::from_iter(text.undeclared_variables(true));
        names.retain(|name| BASE.globals().all(|(global, _)| global != name));
        names.sort();
        Ok(Self { source: source.to_owned(), environment, names, expression, condition })
    }
}

impl Template {
    /// The value of its one expression, or else its text.
    pub fn value(&self, context: &Value) -> Result<Value> {
        match &self.0.expression {
            Some(expression) => self.evaluate(expression, context),
            None => self.text(context).map(Value::from),
        }
    }

    pub fn text(&self, context: &Value) -> Result<String> {
        self.render(TEXT, context)
    }

    /// Text for use as an id, in which the numbers `1` and `1.0` are the same.
    pub fn id(&self, context: &Value) -> Result<String> {
        self.render(ID, context)
    }

    /// HTML or XML, in which a value is text unless it is marked `| safe`.
    pub fn html(&self, context: &Value) -> Result<String> {
        self.render(HTML, context)
    }

    /// A header's value. Line breaks, other controls and all beyond ASCII are percent-encoded in values.
    pub fn header(&self, context: &Value) -> Result<String> {
        self.render(HEADER, context)
    }

    /// Whether it is one `{{ … }}`.
    pub fn is_expression(&self) -> bool {
        self.0.expression.is_some()
    }

    /// A whole number, or the digits of one as text. A fraction is an error, and is never rounded.
    pub fn amount(&self, context: &Value) -> Result<Amount> {
        let value = self.value(context)?;
        let text = printable(&value).map_err(|why| anyhow!("{self} is not a whole number: {why}"))?;
        let shown = &text[..text.floor_char_boundary(80)];
        let (amount, advice) = match exact::of(&value) {
            Some(number) => {
                let is_short = |number: &exact::Exact| (number * exact::power_of_ten(9)).is_integer();
                let digits = number.ok().filter(is_short).map(|number| exact::fixed(&number, 9));
                (digits.and_then(|digits| digits.parse().ok()), "round a fraction with `| round` or `| int`")
            }
            // As text, 15.000 may be fifteen thousand.
            None => (
                text.strip_suffix(".0").unwrap_or(&text).parse::<i64>().ok().map(Amount::from),
                kind::READ_AS_NUMBER,
            ),
        };
        amount
            .ok_or_else(|| anyhow!("{self} gives {shown}, which is not a whole number of 64 bits; {advice}"))
    }

    /// A path and query under `base`. No value can add or remove a segment or a parameter.
    pub fn path(&self, base: &str, context: &Value) -> Result<PathAndQuery> {
        let rendered = self.render(URL, context)?;
        let (path, query) = rendered.split_at(rendered.find('?').unwrap_or(rendered.len()));
        for segment in path.split('/').filter(|segment| !segment.is_empty()) {
            let segment = segment.replace(EMPTY, "");
            ensure!(!matches!(&*segment, "" | "." | ".."), "{self} gives the path segment {segment:?}");
        }
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        let base = if path.is_empty() { base } else { base.trim_end_matches('/') };
        let whole = format!("{base}{slash}{path}{query}").replace(EMPTY, "");
        match utf8_percent_encode(&whole, NEVER_IN_A_URL).to_string().parse() {
            Ok(path) => Ok(path),
            Err(error) => bail!("{self} does not give a usable path: {error}"),
        }
    }

    /// The names that it reads from its context, such as `event.amount`.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    /// Fails if it reads a name that it will never be given.
    pub fn check_names(&self, known: &[&str]) -> Result<()> {
        for name in self.names() {
            let root = name.split('.').next().unwrap_or_default();
            ensure!(known.contains(&root), "{self} reads {name}, but has only {}", known.join(", "));
        }
        Ok(())
    }

    /// Whether it reads `name`, or something inside it.
    pub fn reads(&self, name: &str) -> bool {
        let inside = format!("{name}.");
        self.names().iter().any(|read| read == name || read.starts_with(&inside))
    }

    /// The members of `name` that it reads by constant name, as in `headers.x` and `headers['x-y']`.
    /// `None` if it uses `name` in any other way, and so may read them all.
    pub fn members_read(&self, name: &str) -> Option<BTreeSet<String>> {
        members::read(&self.0.source, name)
    }

    /// All of its text, for comparing. `Display` shows only the start.
    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The environment variables that it leaves to be filled in later.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        variables::names(&self.0.source)
    }

    fn evaluate(&self, expression: &Expression<'static, 'static>, context: &Value) -> Result<Value> {
        match expression.eval(context.clone()) {
            Ok(value) if value.is_undefined() => {
                Err(self.explain(&ErrorKind::UndefinedError.into(), context))
            }
            value => value.map_err(|error| self.explain(&error, context)),
        }
    }

    fn render(&self, name: &str, context: &Value) -> Result<String> {
        let rendered =
            self.0.environment.get_template(name).and_then(|template| template.render(context.clone()));
        let rendered = rendered.map_err(|error| self.explain(&error, context))?;
        ensure!(rendered.len() <= MAX_OUTPUT, "{self}: {TOO_LARGE}");
        Ok(rendered)
    }

    /// MiniJinja does not say which name was undefined, and that is what a person needs to know.
    fn explain(&self, error: &minijinja::Error, context: &Value) -> anyhow::Error {
        let mut causes =
            std::iter::successors(Some(error), |&error| std::error::Error::source(error)?.downcast_ref());
        let about_undefined =
            causes.any(|error| error.kind() == ErrorKind::UndefinedError || cause(error).contains("defined"));
        let plain = || format!("{self}: {}", cause(error));
        if !about_undefined {
            return anyhow!(plain());
        }
        let missing = self.names().iter().find(|name| value_at(context, name.split('.')).is_none());
        Missing(missing.map_or_else(plain, |name| format!("{name} is missing"))).into()
    }
}

/// What is at a path such as `event`, `order`, `amount`, if anything is.
pub fn value_at<'a>(context: &Value, mut steps: impl Iterator<Item = &'a str>) -> Option<Value> {
    let found = steps.try_fold(context.clone(), |value, step| value.get_attr(step).ok());
    found.filter(|value| !value.is_undefined())
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = variables::shown(&self.0.source);
        let shown = &source[..source.floor_char_boundary(80)];
        write!(f, "`{shown}{}`", if shown.len() < source.len() { "…" } else { "" })
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

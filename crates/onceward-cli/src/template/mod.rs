//! MiniJinja templates in the config: strict about undefined names, and escaped for where they land.

pub mod json;
mod members;
pub mod number;
mod parse;
mod print;
#[cfg(test)]
mod properties;
mod shape;
#[cfg(test)]
mod tests;
pub mod variables;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow, bail, ensure};
use http::uri::PathAndQuery;
use minijinja::{Environment, ErrorKind, Expression, UndefinedBehavior, Value};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::print::printable;
use self::print::{EMPTY, HEADER, HTML, ID, TEXT, URL};
pub use self::shape::Shape;
use crate::config::values::deserialize_from_text;

/// The most steps that one template may take. An instruction is one, and so are 64 bytes that it makes.
const FUEL: u64 = 1_000_000;
const MAX_OUTPUT: usize = 8 * 1024 * 1024;
const TOO_LARGE: &str = "it comes to more than the limit of 8 MiB";
pub const ALL_BUT_UNRESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
pub const NEVER_IN_A_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');

static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment.set_formatter(print::escaped);
    // It prints the whole context, which would defeat `members_read`.
    environment.remove_global("debug");
    environment
});

#[derive(Clone)]
pub struct Template(Arc<Compiled>);

struct Compiled {
    source: String,
    environment: Environment<'static>,
    /// Present if the source is one `{{ … }}`, whose value then keeps its type.
    expression: Option<Expression<'static, 'static>>,
}

deserialize_from_text!(Template);

impl FromStr for Template {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        let mut environment = BASE.clone();
        for name in [TEXT, ID, URL, HEADER, HTML] {
            environment
                .add_template_owned(name, source.to_owned())
                .map_err(|error| format!("in the template: {}", cause(&error)))?;
        }
        let inside = source.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let inside = inside.filter(|inside| !inside.contains("{{") && !inside.contains("{%"));
        let expression = inside.and_then(|inside| BASE.compile_expression_owned(inside.to_owned()).ok());
        Ok(Self(Arc::new(Compiled { source: source.to_owned(), environment, expression })))
    }
}

impl Template {
    /// The value of its one expression, or else its text.
    pub fn value(&self, context: &Value) -> Result<Value> {
        let Some(expression) = &self.0.expression else { return self.text(context).map(Value::from) };
        match expression.eval(context.clone()) {
            Ok(value) if value.is_undefined() => {
                Err(self.explain(&ErrorKind::UndefinedError.into(), context))
            }
            value => value.map_err(|error| self.explain(&error, context)),
        }
    }

    pub fn text(&self, context: &Value) -> Result<String> {
        self.render(TEXT, context)
    }

    /// Text that names something, in which the numbers `1` and `1.0` are the same.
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

    /// A condition. Text around an expression would always count as true, so it must spell a boolean.
    pub fn holds(&self, context: &Value) -> Result<bool> {
        if self.0.expression.is_some() {
            return Ok(self.value(context)?.is_true());
        }
        let text = self.text(context)?;
        text.trim().parse().map_err(|_| anyhow!("{self} is not a condition; write it as one {{{{ … }}}}"))
    }

    /// A whole number. A fraction is refused, never rounded.
    pub fn integer(&self, context: &Value) -> Result<i64> {
        let value = self.value(context)?;
        let text = printable(&value).map_err(|why| anyhow!("{self} is not a whole number: {why}"))?;
        // Beyond 2^53, a float that looks whole may already have been rounded.
        let whole = text.strip_suffix(".0").filter(|digits| digits.len() <= 15).unwrap_or(&text);
        let shown = &text[..text.floor_char_boundary(80)];
        whole.parse().map_err(|_| anyhow!("{self} gives {shown}, which is not a whole number of 64 bits"))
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
    pub fn names(&self) -> Vec<String> {
        let template = self.0.environment.get_template(TEXT);
        let mut names =
            Vec::from_iter(template.iter().flat_map(|template| template.undeclared_variables(true)));
        names.retain(|name| BASE.globals().all(|(global, _)| global != name));
        names.sort();
        names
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

    fn render(&self, name: &str, context: &Value) -> Result<String> {
        let rendered =
            self.0.environment.get_template(name).and_then(|template| template.render(context.clone()));
        let rendered = rendered.map_err(|error| self.explain(&error, context))?;
        ensure!(rendered.len() <= MAX_OUTPUT, "{self}: {TOO_LARGE}");
        Ok(rendered)
    }

    /// MiniJinja does not say which name was undefined, and that is what a person needs to know.
    fn explain(&self, error: &minijinja::Error, context: &Value) -> anyhow::Error {
        let is_missing = |name: &String| {
            name.split('.')
                .try_fold(context.clone(), |value, step| value.get_attr(step).ok())
                .is_none_or(|value| value.is_undefined())
        };
        let about_undefined = error.kind() == ErrorKind::UndefinedError || cause(error).contains("defined");
        match self.names().into_iter().find(is_missing).filter(|_| about_undefined) {
            Some(name) => anyhow!("{name} is missing"),
            None => anyhow!("{self}: {}", cause(error)),
        }
    }
}

/// Whether a lookup's answer is found, absent or neither.
pub fn judge(found: &Template, absent: Option<&Template>, context: &Value) -> Result<Option<bool>> {
    // A condition may be written for one kind of answer, and fail to evaluate on the other.
    match (found.holds(context), absent.map_or(Ok(false), |absent| absent.holds(context))) {
        (Ok(true), Ok(true)) => bail!("its answer is both found and absent"),
        (Ok(true), _) => Ok(Some(true)),
        (_, Ok(true)) => Ok(Some(false)),
        (Err(error), _) | (_, Err(error)) => Err(error),
        _ => Ok(None),
    }
}

fn cause(error: &minijinja::Error) -> String {
    if error.kind() == ErrorKind::OutOfFuel {
        return format!("it takes more than the limit of {FUEL} steps");
    }
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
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

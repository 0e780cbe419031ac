//! The filters that turn values into text without losing digits.

use minijinja::value::{Kwargs, Rest, StringInput, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use num_traits::ToPrimitive;

use super::exact::Exact;
use super::json::{self, Layout};
use super::kind::{invalid, needs};
use super::limits::{MAX_OUTPUT, TOO_LARGE};
use super::operands::operand;
use super::{arithmetic, exact, lists, operands, print};

/// As in C and Python.
const DEFAULT_PLACES: u16 = 6;

pub(super) fn install(environment: &mut Environment<'_>) {
    // An undefined value passes through. The next operation fails on it, unless it came from an `if` with no `else`.
    environment.add_filter("_printable", |value: &Value| {
        if value.is_undefined() { Ok(value.clone()) } else { printable(value.clone()) }
    });
    environment.add_filter("join", join);
    environment.add_filter("tojson", tojson);
    environment.add_filter("format", format);
}

fn printable(value: Value) -> Result<Value, Error> {
    print::check(&value).map_err(|why| print::error(&value, why))?;
    Ok(value)
}

fn join(
    state: &mut State<'_, '_>,
    list: &Value,
    joiner: Option<StringInput<'_>>,
    path: Option<&str>,
    named: Kwargs,
) -> Result<Value, Error> {
    if list.as_str().is_none() {
        let path = path.or(named.get("attribute")?);
        for item in operands::items(state, "join", list)? {
            printable(lists::attribute(&item, path)?)?;
        }
    }
    filters::join(state, list, joiner, path, named)
}

fn tojson(
    state: &State<'_, '_>,
    value: &Value,
    indent: Option<Value>,
    named: Kwargs,
) -> Result<Value, Error> {
    let indent = match indent.or(named.get("indent")?) {
        Some(indent) if indent.is_number() => Some(usize::try_from(indent)?),
        indent => indent.filter(Value::is_true).map(|_| 2),
    };
    named.assert_all_used()?;
    let layout = Layout::InText { indent, is_in_id: state.name() == print::ID };
    let text = json::to_text(value, layout).map_err(|error| invalid(error.to_string()))?;
    Ok(Value::from_safe_string(text))
}

/// printf. MiniJinja does each conversion but `%f`, which it would do in binary.
fn format(
    state: &mut State<'_, '_>,
    pattern: &Value,
    arguments: Rest<ValueOrKwargs>,
) -> Result<Value, Error> {
    let text_like_pattern =
        |text: String| if pattern.is_safe() { Value::from_safe_string(text) } else { Value::from(text) };
    let mut rest = pattern.as_str().ok_or_else(|| needs("format", "a pattern", pattern))?;
    let arguments = arguments.into_values();
    let (mut unused, mut is_by_name, mut out) = (arguments.iter(), false, String::new());
    while let Some((before, after)) = rest.split_once('%') {
        out += before;
        let conversion;
        (conversion, rest) =
            Conversion::read(after).ok_or_else(|| invalid("`format`: a `%` is not finished"))?;
        if conversion.letter == '%' {
            out.push('%');
            continue;
        }
        is_by_name |= conversion.name.is_some();
        let argument = match conversion.name {
            Some(name) => arguments.first().map(|names| names.get_attr(name)).transpose()?,
            None => unused.next().cloned(),
        };
        let argument = argument.ok_or_else(|| invalid("`format` has too few arguments"))?;
        let argument = match conversion.letter {
            'f' | 'F' => {
                out += &conversion.fixed(&operand(state, "%f", &argument)?)?;
                None
            }
            'e' | 'E' | 'g' | 'G' => {
                return Err(invalid("`format` writes a fraction only as `%f`, as in `%.2f`"));
            }
            's' | 'c' => Some(printable(argument)?),
            _ => Some(whole(&operand(state, "%d", &argument)?)?),
        };
        if let Some(argument) = argument {
            let alone = text_like_pattern(format!("%{}{}", conversion.options, conversion.letter));
            out += &Value::from_function(filters::format).call(state, &[alone, argument])?.to_string();
        }
        if out.len() > MAX_OUTPUT {
            return Err(invalid(TOO_LARGE));
        }
    }
    if !is_by_name && unused.next().is_some() {
        return Err(Error::new(ErrorKind::TooManyArguments, "`format` has too many arguments"));
    }
    Ok(text_like_pattern(out + rest))
}

fn whole(number: &Exact) -> Result<Value, Error> {
    let whole = number.to_integer().to_i128().filter(|_| number.is_integer());
    whole
        .map(Value::from)
        .ok_or_else(|| invalid("`%d` needs a whole number of 128 bits; use `| round` or `%f`"))
}

/// What follows a `%`, such as `(price)08.2f`.
struct Conversion<'a> {
    name: Option<&'a str>,
    /// Flags, width and precision.
    options: &'a str,
    letter: char,
}

impl<'a> Conversion<'a> {
    /// Also gives the text after it.
    fn read(text: &'a str) -> Option<(Self, &'a str)> {
        let (name, text) = match text.strip_prefix('(') {
            Some(named) => named.split_once(')').map(|(name, rest)| (Some(name), rest))?,
            None => (None, text),
        };
        let (options, rest) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && !"#-+ .".contains(c))?);
        let mut rest = rest.trim_start_matches(['h', 'l', 'L']).chars();
        Some((Self { name, options, letter: rest.next()? }, rest.as_str()))
    }

    fn fixed(&self, number: &Exact) -> Result<String, Error> {
        let sizes = self.options.trim_start_matches(['#', '-', '+', ' ', '0']);
        let flags = &self.options[..self.options.len() - sizes.len()];
        let size = |digits: &str| {
            format!("0{digits}")
                .parse::<u16>()
                .map_err(|_| invalid("`%f` takes a width and a precision, as in `%8.2f`"))
        };
        let (width, places) = match sizes.split_once('.') {
            Some((width, places)) => (size(width)?, size(places)?),
            None => (size(sizes)?, DEFAULT_PLACES),
        };
        let text = exact::fixed(&arithmetic::rounded(number, places.into(), "common")?, places);
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None => (["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or_default(), &*text),
        };
        let padding = usize::from(width).saturating_sub(sign.len() + digits.len());
        Ok(if flags.contains('-') {
            [sign, digits, &" ".repeat(padding)].concat()
        } else if flags.contains('0') {
            [sign, &"0".repeat(padding), digits].concat()
        } else {
            [&" ".repeat(padding), sign, digits].concat()
        })
    }
}

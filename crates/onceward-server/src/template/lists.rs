//! The filters that add up, order or group a list. An item that lacks the attribute is an error.

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value};

use super::compare::Key;
use super::kind::{invalid, is_list, needs};
use super::operands::{items, operand};
use super::{exact, operands};

pub(super) fn install(environment: &mut Environment<'_>) {
    environment.add_filter("sum", sum);
    environment.add_filter("min", |state: &State<'_, '_>, list: &Value, named: Kwargs| {
        first(sorted(state, "min", list, false, &named)?)
    });
    environment.add_filter("max", |state: &State<'_, '_>, list: &Value, named: Kwargs| {
        first(sorted(state, "max", list, true, &named)?)
    });
    environment.add_filter("sort", |state: &State<'_, '_>, list: &Value, named: Kwargs| {
        sorted(state, "sort", list, flag(&named, "reverse")?, &named)
    });
    environment.add_filter("dictsort", dictsort);
    environment.add_filter("groupby", groupby);
    environment.add_filter("unique", unique);
}

/// What is at a path such as `price.0.amount`. With no path, it is the item itself.
pub(super) fn attribute(item: &Value, path: Option<&str>) -> Result<Value, Error> {
    let Some(path) = path else { return Ok(item.clone()) };
    let step = |value: Value, name: &str| match name.parse() {
        Ok(index) if is_list(&value) => value.get_item_by_index(index).ok(),
        _ => value.get_attr(name).ok(),
    };
    let found = path.split('.').try_fold(item.clone(), step).filter(|value| !value.is_undefined());
    found.ok_or_else(|| Error::new(ErrorKind::UndefinedError, format!("an item has no {path}")))
}

fn flag(named: &Kwargs, name: &str) -> Result<bool, Error> {
    named.get::<Option<bool>>(name).map(Option::unwrap_or_default)
}

fn key(state: &State<'_, '_>, value: &Value, named: &Kwargs) -> Result<Key, Error> {
    let key = Key::of(state, value)?;
    Ok(if flag(named, "case_sensitive")? { key } else { key.lowercase() })
}

fn assert_all_used(named: &Kwargs) -> Result<(), Error> {
    // Marks `case_sensitive` as used. For an empty list, `key` never reads it.
    flag(named, "case_sensitive")?;
    named.assert_all_used()
}

fn sum(
    state: &State<'_, '_>,
    list: &Value,
    path: Option<&str>,
    start: Option<Value>,
    named: Kwargs,
) -> Result<Value, Error> {
    let (path, start) = (path.or(named.get("attribute")?), start.or(named.get("start")?));
    named.assert_all_used()?;
    let mut total = operand(state, "sum", &start.unwrap_or(Value::from(0)))?;
    for item in items(state, "sum", list)? {
        total =
            exact::within_limit(total + operand(state, "sum", &attribute(&item, path)?)?).map_err(invalid)?;
    }
    operands::value(total)
}

/// A stable sort, which fails if two keys have no order. With `as_text`, any two texts have one.
fn in_order<T>(mut keyed: Vec<(Key, T)>, reverse: bool, as_text: bool) -> Result<Vec<(Key, T)>, Error> {
    keyed.sort_by(|(a, _), (b, _)| if reverse { b.cmp(a) } else { a.cmp(b) });
    // Sorting has grouped the keys by kind, so two keys with no order show up as neighbours.
    for pair in keyed.windows(2).filter(|pair| pair[0].0 != pair[1].0) {
        if !(as_text && pair[0].0.is_text() && pair[1].0.is_text()) {
            pair[0].0.order(&pair[1].0)?;
        }
    }
    Ok(keyed)
}

/// `attribute` may name several, as in `'day, amount'`.
fn sorted(
    state: &State<'_, '_>,
    filter: &str,
    list: &Value,
    reverse: bool,
    named: &Kwargs,
) -> Result<Vec<Value>, Error> {
    let paths = match named.get::<Option<&str>>("attribute")? {
        Some(paths) => paths.split(',').map(|path| Some(path.trim())).collect(),
        None => vec![None],
    };
    let order = named.get::<Option<&str>>("order")?;
    if !matches!(order, None | Some("text" | "number")) {
        return Err(invalid(format!("the order of `{filter}` is 'text' or 'number'")));
    }
    assert_all_used(named)?;
    let read = |value: Value| match value.as_str().filter(|_| order == Some("number")) {
        Some(text) => exact::parse(text).map(Key::Number).map_err(invalid),
        None => key(state, &value, named),
    };
    let keyed = items(state, filter, list)?.into_iter().map(|item| {
        let parts = paths.iter().map(|path| read(attribute(&item, *path)?));
        Ok((Key::List(parts.collect::<Result<_, Error>>()?), item))
    });
    let keyed = in_order(keyed.collect::<Result<_, Error>>()?, reverse, order == Some("text"))?;
    Ok(keyed.into_iter().map(|(_, item)| item).collect())
}

/// The first item. For an empty list the result is undefined, which `default` can replace.
#[allow(clippy::unnecessary_wraps, reason = "it gives the filters' closures their error type")]
fn first(items: Vec<Value>) -> Result<Value, Error> {
    Ok(items.into_iter().next().unwrap_or_default())
}

fn dictsort(state: &State<'_, '_>, object: &Value, named: Kwargs) -> Result<Vec<Value>, Error> {
    if object.kind() != ValueKind::Map {
        return Err(needs("dictsort", "an object", object));
    }
    let (by_value, reverse) = (named.get::<Option<&str>>("by")? == Some("value"), flag(&named, "reverse")?);
    assert_all_used(&named)?;
    let keyed = items(state, "dictsort", object)?.into_iter().map(|name| {
        let value = object.get_item(&name)?;
        Ok((key(state, if by_value { &value } else { &name }, &named)?, Value::from((name, value))))
    });
    Ok(in_order(keyed.collect::<Result<_, Error>>()?, reverse, !by_value)?
        .into_iter()
        .map(|(_, pair)| pair)
        .collect())
}

fn unique(state: &State<'_, '_>, list: &Value, named: Kwargs) -> Result<Vec<Value>, Error> {
    let path = named.get("attribute")?;
    assert_all_used(&named)?;
    let (mut seen, mut kept) = (BTreeSet::new(), Vec::new());
    for item in items(state, "unique", list)? {
        if seen.insert(key(state, &attribute(&item, path)?, &named)?) {
            kept.push(item);
        }
    }
    Ok(kept)
}

fn groupby(
    state: &State<'_, '_>,
    list: &Value,
    path: Option<&str>,
    named: Kwargs,
) -> Result<Vec<Value>, Error> {
    let path = path.map_or_else(|| named.get("attribute"), Ok)?;
    let default = named.get::<Option<Value>>("default")?;
    assert_all_used(&named)?;
    let keyed = items(state, "groupby", list)?.into_iter().map(|item| {
        let grouper = attribute(&item, Some(path)).or_else(|error| default.clone().ok_or(error))?;
        Ok((key(state, &grouper, &named)?, (grouper, item)))
    });
    let keyed = in_order(keyed.collect::<Result<_, Error>>()?, false, true)?;
    let groups = keyed.chunk_by(|(a, _), (b, _)| a == b).map(|group| {
        let (_, (grouper, _)) = &group[0];
        let list = group.iter().map(|(_, (_, item))| item.clone()).collect();
        Value::from_object(Group { grouper: grouper.clone(), list })
    });
    Ok(groups.collect())
}

/// One group of `groupby`: a pair whose parts can also be read by name.
#[derive(Debug)]
struct Group {
    grouper: Value,
    list: Value,
}

impl Object for Group {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match (key.as_usize(), key.as_str()) {
            (Some(0), _) | (_, Some("grouper")) => Some(self.grouper.clone()),
            (Some(1), _) | (_, Some("list")) => Some(self.list.clone()),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(2)
    }
}

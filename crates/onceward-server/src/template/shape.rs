//! A TOML value whose strings are templates, which renders to JSON.

use std::fmt;

use anyhow::{Context, Result};
use minijinja::Value;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::Template;

#[derive(Clone, Debug)]
pub enum Shape {
    Fixed(Value),
    Template(Template),
    List(Vec<Shape>),
    Table(Vec<(String, Shape)>),
}

impl Shape {
    /// An error names the field that could not be made.
    pub fn value(&self, context: &Value) -> Result<Value> {
        Ok(match self {
            Self::Fixed(value) => value.clone(),
            Self::Template(template) => template.value(context)?,
            Self::List(items) => {
                items.iter().map(|item| item.value(context)).collect::<Result<Vec<_>>>()?.into()
            }
            Self::Table(members) => {
                let member = |(name, shape): &(String, Self)| {
                    Ok((name.clone(), shape.value(context).context(name.clone())?))
                };
                Value::from_pairs(members.iter().map(member).collect::<Result<Vec<_>>>()?)
            }
        })
    }

    /// Like [`value`](Self::value), with a top-level member named `html` rendered as HTML.
    pub fn body(&self, context: &Value) -> Result<Value> {
        let Self::Table(members) = self else { return self.value(context) };
        let member = |(name, shape): &(String, Self)| {
            let value = match shape {
                Self::Template(template) if name == "html" => template.html(context).map(Value::from),
                _ => shape.value(context),
            };
            Ok((name.clone(), value.context(name.clone())?))
        };
        Ok(Value::from_pairs(members.iter().map(member).collect::<Result<Vec<_>>>()?))
    }

    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Template(template) => vec![template],
            Self::List(items) => items.iter().flat_map(Self::templates).collect(),
            Self::Table(members) => members.iter().flat_map(|(_, shape)| shape.templates()).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyShape)
    }
}

struct AnyShape;

impl<'de> Visitor<'de> for AnyShape {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a template, a number, a boolean, a list or a table")
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Shape, E> {
        Ok(Shape::Fixed(flag.into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Shape, E> {
        Ok(Shape::Fixed(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Shape, E> {
        Ok(Shape::Fixed(number.into()))
    }

    fn visit_str<E: de::Error>(self, source: &str) -> Result<Shape, E> {
        source.parse().map(Shape::Template).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Shape, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Shape, A::Error> {
        let members: Vec<(String, Shape)> =
            std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>()?;
        // This is how the toml crate presents a date.
        if members.iter().any(|(name, _)| name.starts_with("$__toml")) {
            return Err(de::Error::custom("JSON has no dates; put this one in quotes"));
        }
        Ok(Shape::Table(members))
    }
}

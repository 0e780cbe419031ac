//! Values on their way into and out of a database.

use bytes::Bytes;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::time::{self, Time};
use crate::model::token::Token;

/// A parameter. A NULL keeps its type, which PostgreSQL needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Int(Option<i64>),
    Bool(bool),
    Text(Option<&'a str>),
    Blob(Option<&'a [u8]>),
}

/// An array of parameters, from anything that converts to one.
macro_rules! params {
    ($($value:expr),* $(,)?) => { [$($crate::store::sql::value::Value::from($value)),*] };
}
pub(in crate::store) use params;

macro_rules! convert {
    ($($variant:ident: $source:ty = $convert:expr;)*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl<'a> From<Option<$source>> for Value<'a> {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

convert! {
    Int: i64 = |number| number;
    Int: u32 = i64::from;
    Int: usize = |count| count.try_into().unwrap_or(i64::MAX);
    Int: Time = |time| time.0;
    Int: Token = |token| token.0;
    Int: std::time::Duration = time::millis;
    Text: &'a str = |text| text;
    Text: &'a String = String::as_str;
    Blob: &'a Bytes = Bytes::as_ref;
    Blob: &'a Digest = |digest| &digest.0[..];
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

/// A row as the driver holds it.
pub(crate) trait Cells: Send + Sync {
    fn int(&self, column: &str) -> Result<Option<i64>>;
    fn bool(&self, column: &str) -> Result<Option<bool>>;
    fn text(&self, column: &str) -> Result<Option<String>>;
    fn blob(&self, column: &str) -> Result<Option<Vec<u8>>>;
}

pub(crate) struct Row(pub Box<dyn Cells>);

impl Row {
    pub fn get<T: FromCell>(&self, column: &str) -> Result<T> {
        self.maybe(column)?.ok_or_else(|| Error::store(format_args!("{column} is unexpectedly NULL")))
    }

    pub fn maybe<T: FromCell>(&self, column: &str) -> Result<Option<T>> {
        T::read(&*self.0, column)
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        serde_json::from_str(&self.get::<String>(column)?).map_err(Error::store)
    }
}

pub(crate) trait FromCell: Sized {
    fn read(row: &dyn Cells, column: &str) -> Result<Option<Self>>;
}

macro_rules! read {
    ($($target:ty: $cell:ident = $convert:expr;)*) => {$(
        impl FromCell for $target {
            fn read(row: &dyn Cells, column: &str) -> Result<Option<Self>> {
                let unreadable = || Error::store(format_args!("{column} holds an unreadable value"));
                let converted = row.$cell(column)?.map($convert);
                converted.map(|value| value.ok_or_else(unreadable)).transpose()
            }
        }
    )*};
}

read! {
    i64: int = Some;
    u32: int = |number| number.try_into().ok();
    Time: int = |millis| Some(Time(millis));
    Token: int = |token| Some(Token(token));
    bool: bool = Some;
    String: text = Some;
    crate::model::effect::EffectState: text = |name| name.parse().ok();
    crate::model::effect::OutcomeKind: text = |name| crate::model::effect::OutcomeKind::named(&name);
    Bytes: blob = |blob| Some(blob.into());
    Digest: blob = |blob| blob.try_into().ok().map(Digest);
}

/// One row out of several parts.
pub(crate) fn joined<'a, const WIDTH: usize>(parts: &[&[Value<'a>]]) -> [Value<'a>; WIDTH] {
    let mut values = parts.iter().copied().flatten();
    std::array::from_fn(|_| *values.next().expect("the parts fill the row"))
}

/// One column of every row.
pub(crate) fn column<T: FromCell, All: FromIterator<T>>(rows: &[Row], name: &str) -> Result<All> {
    rows.iter().map(|row| row.get(name)).collect()
}

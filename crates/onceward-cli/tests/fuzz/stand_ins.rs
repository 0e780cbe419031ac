//! What the parsers' files import, and would bring most of the product with it. None of it is under test.

pub mod problem {
    #[derive(Debug)]
    pub enum Code {
        KeyInvalid,
    }

    #[derive(Debug)]
    pub struct Problem(Code, String);

    impl Problem {
        pub fn new(code: Code, detail: impl std::fmt::Display) -> Self {
            Self(code, detail.to_string())
        }
    }
}

pub mod api {
    pub mod problem {
        use serde_json::value::RawValue;

        pub struct Id(pub String);

        impl TryFrom<Box<RawValue>> for Id {
            type Error = ();

            fn try_from(json: Box<RawValue>) -> Result<Self, ()> {
                crate::model::json::scalar_text(&json).map(Self).ok_or(())
            }
        }
    }
}

pub mod config {
    pub(crate) use crate::values;

    pub mod consumers {
        use crate::values::{Secret, Span};

        pub struct Consumer {
            pub verify: Option<Verify>,
        }

        pub struct Verify {
            pub scheme: Scheme,
            pub secret: Option<(Vec<Secret>,)>,
            pub tolerance: Option<Span>,
        }

        #[derive(Clone, Copy, Debug)]
        pub enum Scheme {
            StandardWebhooks,
            Stripe,
            Github,
            Bearer,
            None,
        }
    }
}

pub mod transport {
    pub struct Endpoint;

    impl Endpoint {
        pub fn new(_url: &str) -> anyhow::Result<Self> {
            Ok(Self)
        }

        pub fn trust(self, _authorities: &[u8]) -> anyhow::Result<Self> {
            Ok(self)
        }

        pub fn idle_timeout(self, _timeout: std::time::Duration) -> Self {
            self
        }
    }
}

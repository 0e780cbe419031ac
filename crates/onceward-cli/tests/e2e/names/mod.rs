//! The names of consumers and providers, and the flags that outlast a config. Routes are with the requests.

mod consumers;
mod providers;

//! The program that `scripts/fuzz` builds. It is an example because `cargo install --git` must find only one binary.

#![cfg_attr(fuzzing, no_main)]

#[cfg(not(fuzzing))]
fn main() {
    eprintln!("run this with scripts/fuzz");
    std::process::exit(2);
}

#[cfg(fuzzing)]
mod with_libfuzzer {
    use std::sync::OnceLock;

    static CHECK: OnceLock<fn(&[u8])> = OnceLock::new();

    /// Picks the target that `FUZZ_TARGET` names, and puts its first inputs in its corpus. With no name, lists them all.
    fn start() {
        let mut targets = onceward_fuzz::TARGETS.iter().chain(onceward::fuzzing::TARGETS);
        let Ok(wanted) = std::env::var("FUZZ_TARGET") else {
            targets.for_each(|(name, ..)| println!("{name}"));
            std::process::exit(0);
        };
        let (name, check, seeds) = targets.find(|(name, ..)| *name == wanted).expect("the target exists");
        for (number, seed) in seeds.iter().enumerate() {
            std::fs::write(format!("corpus/{name}/seed-{number}"), seed).expect("the corpus can be written");
        }
        CHECK.get_or_init(|| *check);
    }

    libfuzzer_sys::fuzz_target!(init: start(), |data: &[u8]| CHECK.wait()(data));
}

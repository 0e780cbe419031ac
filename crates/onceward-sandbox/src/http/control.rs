//! `/_sandbox/…`: reads the records and manages faults. No fault touches these routes.

use std::sync::Arc;

use serde::Serialize;

use super::{Answer, Request};
use crate::Fault;
use crate::answer::off_runtime;
use crate::state::{MAX_FAULTS, State, World};

const MAX_FAULT_BYTES: usize = 16 << 10;

pub async fn answer(world: &World, resource: &str, request: &Request) -> Answer {
    match (resource, request.method().as_str()) {
        ("journal", "GET") => list(world, request, |state, n| state.journal.after(n)).await,
        ("calls", "GET") => list(world, request, |state, n| state.calls.after(n)).await,
        ("lookups", "GET") => list(world, request, |state, n| state.lookups.after(n)).await,
        ("journal", "DELETE") => {
            world.reset();
            Answer::empty(204)
        }
        ("faults", "GET") => Answer::json(200, world.lock().faults.list().collect::<Vec<_>>()),
        ("faults", "POST") => add_fault(world, request.body()),
        ("faults", "DELETE") => {
            world.lock().faults.clear();
            Answer::empty(204)
        }
        ("journal", _) => allow_only("GET, DELETE"),
        ("calls" | "lookups", _) => allow_only("GET"),
        ("faults", _) => allow_only("GET, POST, DELETE"),
        _ => Answer::problem(404, "/_sandbox/ has journal, calls, lookups and faults"),
    }
}

async fn list<T: Serialize + Send + Sync + 'static>(
    world: &World,
    request: &Request,
    records_after: fn(&State, usize) -> Vec<Arc<T>>,
) -> Answer {
    let Ok(after) = request.param("after").map_or(Ok(0), |number| number.parse()) else {
        return Answer::problem(400, "`after` must be the number of the last record that you have");
    };
    let records = records_after(&world.lock(), after);
    off_runtime(move || Answer::json(200, records.iter().map(Arc::as_ref).collect::<Vec<&T>>())).await
}

fn add_fault(world: &World, json: &[u8]) -> Answer {
    if json.len() > MAX_FAULT_BYTES {
        return Answer::problem(413, &format!("a fault is at most {MAX_FAULT_BYTES} bytes"));
    }
    let fault = match Fault::from_json(json) {
        Ok(fault) => fault,
        Err(error) => return Answer::problem(400, &format!("not a valid fault: {error}")),
    };
    let mut state = world.lock();
    if state.faults.list().len() >= MAX_FAULTS {
        let detail = format!("{MAX_FAULTS} faults are waiting; DELETE /_sandbox/faults clears them");
        return Answer::problem(409, &detail);
    }
    let answer = Answer::json(201, &fault);
    state.faults.add(fault);
    answer
}

fn allow_only(methods: &str) -> Answer {
    Answer::problem(405, &format!("this route takes {methods}")).with_header("allow", methods)
}

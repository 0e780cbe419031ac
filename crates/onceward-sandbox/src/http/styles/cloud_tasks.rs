//! Google Cloud Tasks: the task's name is its key, and every repeat is told that it already exists.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::contract::{FAULT, Style};
use super::{Answer, Request, google};

const LONGEST_TASK_ID: usize = 500;

pub struct CloudTasks;

impl Style for CloudTasks {
    fn key(&self, request: &Request) -> Option<String> {
        request.text_at("/task/name").filter(|name| !name.is_empty()).map(str::to_owned)
    }

    /// The shortest documented time, for a task that ends at once.
    fn retention(&self, _: &Request) -> Option<Duration> {
        Some(Duration::from_hours(1))
    }

    fn check(&self, request: &Request, name: Option<&str>) -> Result<(), Answer> {
        if !request.json()["task"].is_object() {
            return Err(self.error(400, "the body must be JSON with an object named task"));
        }
        if name.is_none_or(is_task_name) {
            return Ok(());
        }
        let message = format!(
            "task.name must be projects/…/locations/…/queues/…/tasks/ID, \
             with an ID of 1 to {LONGEST_TASK_ID} letters, digits, hyphens and underscores"
        );
        Err(self.error(400, &message))
    }

    fn acted(&self, request: &Request, serial: u64) -> Answer {
        let name = self.key(request).unwrap_or_else(|| {
            let path = request.path();
            let tasks = path.find("projects/").map_or("tasks", |start| &path[start..]);
            format!("{tasks}/{serial}")
        });
        let now = Timestamp::now();
        Answer::json(200, json!({ "name": name, "createTime": now, "scheduleTime": now, "view": "BASIC" }))
    }

    fn duplicate(&self, saved: Answer) -> Answer {
        // A saved failure may have created nothing, and "already exists" would then be false.
        if saved.is_success() { already_exists() } else { saved }
    }

    fn in_flight(&self, _: &Request) -> Option<Answer> {
        Some(already_exists())
    }

    fn coded(&self, status: u16, code: &str) -> Answer {
        google::named_error(status, code, FAULT)
    }

    fn error(&self, status: u16, message: &str) -> Answer {
        google::error(status, message)
    }
}

fn is_task_name(name: &str) -> bool {
    let parts: Vec<_> = name.splitn(8, '/').collect();
    let ["projects", _, "locations", _, "queues", _, "tasks", id] = parts[..] else {
        return false;
    };
    (1..=LONGEST_TASK_ID).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn already_exists() -> Answer {
    google::named_error(409, "ALREADY_EXISTS", "a task with this name exists, or did recently")
}

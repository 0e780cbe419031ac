//! The OpenAPI document, checked against the server.

use std::collections::BTreeSet;

use super::*;
use crate::support::{on_stores, put};

on_stores!([sqlite, postgres, mysql]: every_operation_answers_as_documented);
on_stores!([sqlite]: every_route_is_documented, every_reference_has_its_schema, lists_come_in_pages);

/// `schema` without `$ref`, and without the `allOf` of a flattened struct or the `oneOf` of an `Option`.
fn simplified(schema: &Value, value: &Value, document: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return simplified(document.pointer(&reference[1..]).unwrap(), value, document);
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        let choice = choices.iter().find(|choice| (choice["type"] == "null") == value.is_null());
        return simplified(choice.unwrap(), value, document);
    }
    let Some(parts) = schema["allOf"].as_array() else { return schema.clone() };
    let (mut required, mut properties) = (Vec::new(), serde_json::Map::new());
    for part in parts.iter().map(|part| simplified(part, value, document)) {
        required.extend(part["required"].as_array().cloned().unwrap_or_default());
        properties.extend(part["properties"].as_object().unwrap().clone());
    }
    json!({ "type": "object", "required": required, "properties": properties })
}

/// Stricter than JSON Schema in one way: a member that is not documented is a mistake too.
fn check(value: &Value, schema: &Value, document: &Value, place: &str) {
    let schema = &simplified(schema, value, document);
    let is = |kind: &Value| match kind.as_str().unwrap() {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        _ => value.is_object(),
    };
    let fits = match &schema["type"] {
        Value::Null => return,
        Value::Array(kinds) => kinds.iter().any(is),
        kind => is(kind),
    };
    assert!(
        fits && schema["enum"].as_array().is_none_or(|choices| choices.contains(value)),
        "{place}: {value} is no {schema}"
    );
    for required in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(required.as_str().unwrap()).is_some(), "{place} lacks {required}");
    }
    for item in value.as_array().into_iter().flatten() {
        check(item, &schema["items"], document, place);
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        let known = schema["properties"].get(name).or(schema.get("additionalProperties"));
        check(
            member,
            known.unwrap_or_else(|| panic!("{place}.{name} is not documented")),
            document,
            &format!("{place}.{name}"),
        );
    }
}

async fn every_operation_answers_as_documented(world: World) {
    world.configure(&format!("{CONFIG}{TOKENS}"));
    let node = world.serve().await;
    make_trouble(&world, &node).await;
    world.run(&["run", "--key", "payroll:2026-12", "--", "false"]).await;
    write(&node, "/v1/ledger/reverse", json!({ "type": "point", "event_id": "evt-9" })).await;
    write(&node, "/v1/providers/texts/resume", json!({ "reason": "so that the audit log has a row" })).await;
    Answer::to(
        put(node.url("admin", "/v1/types/point"))
            .bearer_auth("worker-secret")
            .body(r#"{"provider":"points"}"#),
    )
    .await;
    let document = read(&node, "/openapi.json").await.json();
    let paths = document["paths"].as_object().unwrap();
    for (path, method, operation) in paths.iter().flat_map(|(path, item)| {
        item.as_object().unwrap().iter().map(move |(method, operation)| (path, method, operation))
    }) {
        let (mut target, mut query) = (path.clone(), String::new());
        for parameter in operation["parameters"].as_array().into_iter().flatten() {
            let (name, example) = (parameter["name"].as_str().unwrap(), parameter["example"].as_str());
            match (parameter["in"] == "path", example) {
                (true, example) => target = target.replace(&format!("{{{name}}}"), example.unwrap()),
                (false, None) if ["scope", "caller"].contains(&name) => {}
                // An empty one is no filter, but one that the server does not know is an error.
                (false, example) => query += &format!("{name}={}&", example.unwrap_or_default()),
            }
        }
        let (url, body) = (
            node.url("admin", &format!("{target}?{query}")),
            &operation["requestBody"]["content"]["application/json"],
        );
        let call = async |role: &str| {
            let request = match method.as_str() {
                "get" => get(&url),
                "put" => put(&url).json(&body["example"]),
                _ => post(&url).json(&body["example"]),
            };
            Answer::to(request.bearer_auth(format!("{role}-secret"))).await
        };
        check(&body["example"], &body["schema"], &document, path);
        let needed = operation["x-role"].as_str().unwrap_or("no");
        let lesser: &[&str] = match needed {
            "no" => &[],
            "viewer" => &["no", "worker"],
            "app" => &["no", "worker", "viewer"],
            "worker" => &["no", "viewer", "app"],
            _ => &["no", "worker", "viewer", "app"],
        };
        for role in lesser {
            let refusal = call(role).await;
            assert!([401, 403].contains(&refusal.status), "{method} {path} as {role}");
            check(&refusal.json(), &document["components"]["schemas"]["Problem"], &document, path);
        }
        let answer = call(needed).await;
        let media_type = answer.header("content-type").unwrap().split(';').next().unwrap();
        let schema = &operation["responses"][answer.status.to_string()]["content"][media_type]["schema"];
        assert!(schema.is_object(), "{method} {path}: {answer:?}");
        if media_type == "application/json" {
            check(&answer.json(), schema, &document, path);
        }
    }
}

async fn every_route_is_documented(world: World) {
    world.configure(CONFIG);
    let document = read(&world.serve().await, "/openapi.json").await.json();
    let mut routes = BTreeSet::new();
    for file in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../onceward-server/src/admin/api")).unwrap()
    {
        let source = std::fs::read_to_string(file.unwrap().path()).unwrap();
        // A plain `.route(` would serve a path without documenting it.
        let starts =
            [".route(", ", path = ", "  path = "].into_iter().flat_map(|word| source.split(word).skip(1));
        routes.extend(starts.map(|rest| rest.split('"').nth(1).unwrap().to_owned()));
    }
    assert_eq!(routes, document["paths"].as_object().unwrap().keys().cloned().collect());
}

async fn every_reference_has_its_schema(world: World) {
    world.configure(CONFIG);
    let document = read(&world.serve().await, "/openapi.json").await.json();
    for rest in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} is missing");
    }
}

async fn lists_come_in_pages(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    for n in 1..=5 {
        enqueue(&node, "other", &n.to_string()).await;
        write(
            &node,
            &format!("/v1/effects/other:{n}/cancel"),
            json!({ "operator": "mina", "reason": n.to_string() }),
        )
        .await;
        Answer::to(post(node.url("gateway", "/")).header("idempotency-key", n)).await;
    }
    for (list, field, expected) in [
        ("effects?", "event_id", "12345"),
        ("effects?order=newest", "event_id", "54321"),
        ("audit?order=newest", "reason", "54321"),
        ("requests?", "key", "12345"),
    ] {
        let (mut seen, mut after) = (String::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page = read(&node, &format!("/v1/{list}&limit=2&after={cursor}")).await.json();
            seen.extend(page["items"].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()));
            after = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(seen, expected, "{list}");
    }
}

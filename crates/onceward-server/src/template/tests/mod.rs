mod fractions;
mod kinds;
mod syntax;

use super::*;

const EVENT: &str = r#"{"n":12000,"long":123456789012345678901234567890123456789012345,"fine":0.12345678901234567890123,
    "nothing":null,"empty":"","dots":"..","sly":"a/../b?c=d&e#f","list":[1,"x",true]}"#;

fn with<T>(source: &str, render: impl Fn(&Template, &Value) -> Result<T>) -> Result<T, String> {
    let context = minijinja::context! { event => json::parse(EVENT.as_bytes()).unwrap() };
    render(&source.parse().unwrap(), &context).map_err(|error| format!("{error:#}"))
}

#[test]
fn one_expression_keeps_its_type_and_every_digit() {
    for (source, expected) in [
        ("{{ event.n // 100 }}", "120"),
        ("{{ event.n }}{{ event.n }}", r#""1200012000""#),
        ("{{ event.long }}", "123456789012345678901234567890123456789012345"),
        ("id-{{ event.long }}", r#""id-123456789012345678901234567890123456789012345""#),
        ("{{ event.fine }}", "0.12345678901234567890123"),
        ("{{ event.nothing }}", "null"),
        ("{{ event.list }}", r#"[1,"x",true]"#),
    ] {
        let json = with(source, |template, context| json::to_raw(&template.value(context)?));
        assert_eq!(json.unwrap().get(), expected);
    }
}

#[test]
fn a_missing_field_is_named() {
    for source in
        ["{{ event.amount }}", "{{ event.amount // 100 }}", "{{ event.amount >= 5 }}", "x{{ event.amount }}"]
    {
        assert_eq!(with(source, Template::value).unwrap_err(), "event.amount is missing", "{source}");
    }
    assert!(with("{{ event.nothing }}", Template::text).unwrap_err().contains("null"));
}

#[test]
fn a_fraction_is_an_error() {
    assert_eq!(with("{{ event.n / 100 }}", Template::amount), Ok(120.into()));
    assert_eq!(with("-{{ event.n }}", Template::amount), Ok((-12000).into()));
    for source in ["{{ event.n / 7 }}", "{{ event.long }}", "{{ event.nothing }}", "{{ true }}"] {
        assert!(with(source, Template::amount).is_err(), "{source}");
    }
}

#[test]
fn no_value_changes_the_shape_of_a_path() {
    let path = |source| with(source, |template, context| Ok(template.path("/v1/", context)?.to_string()));
    assert_eq!(
        path("/x/{{ event.sly }}?q={{ event.empty }}").unwrap(),
        "/v1/x/a%2F..%2Fb%3Fc%3Dd%26e%23f?q="
    );
    assert!(path("/x/{{ event.dots }}/y").is_err());
    assert!(path("/x/{{ event.empty }}").is_err());
}

#[test]
fn a_condition_is_never_true_by_accident() {
    assert_eq!(with("{{ event.n > 50000 }}", Template::holds), Ok(false));
    assert!(with("event.n > 50000", Template::holds).is_err());
}

#[test]
fn values_are_escaped_for_html_and_headers() {
    let markup = r#"{{ '<a href="x">&' }}"#;
    assert_eq!(with(markup, Template::html).unwrap(), "&lt;a href=&quot;x&quot;&gt;&amp;");
    assert_eq!(with("<p>{{ '<br>' | safe }}{{ '<' | e }}</p>", Template::html).unwrap(), "<p><br>&lt;</p>");
    assert_eq!(with(r"{{ 'a\r\nB: 김' }}", Template::header).unwrap(), "a%0D%0AB: %EA%B9%80");
}

#[test]
fn only_variables_outside_tags_are_deferred() {
    let deferred = variables::defer("${A}/{{ ${A} }}/$${A}/${UNSET}/${{ n }}${A}", &|name| name == "A");
    assert_eq!(deferred, "\0A\0/{{ ${A} }}/$${A}/${UNSET}/${{ n }}\0A\0");
}

#[test]
fn json_is_read_as_serde_reads_it() {
    for text in [
        r#" { "b" : [ 1 , -2.5 , {} , [] , null , true,false] ,"a":"", "" : "x,]}: " } "#,
        r#"["a\"b","\\","\\\"","\ud83d\ude00\n김",{"\u0041\"":[[]]}]"#,
        r#"{"twice":1,"twice":2}"#,
        "\r\n\t7",
        r#""alone""#,
    ] {
        let ours = json::to_raw(&json::parse(text.as_bytes()).unwrap()).unwrap();
        let read = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(read(ours.get()), read(text));
    }
    for text in ["", "[1,]", "[1 2]", r#"{"a"}"#, "01", r#""\ud800""#, r#""open"#, "1 1"] {
        assert!(json::parse(text.as_bytes()).is_err(), "{text}");
    }
    let nested = |depth| json::parse(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
    assert!(nested(64).is_ok() && nested(65).is_err());
}

#[test]
fn a_whole_number_is_one_id_however_it_is_spelled() {
    for (json, expected) in [
        ("1.0", "1"),
        ("10e-1", "1"),
        ("-1.20E+3", "-1200"),
        ("-0.0", "0"),
        ("1e21", "1000000000000000000000"),
        ("9007199254740993.0", "9007199254740993"),
        ("1.5", "1.5"),
        ("1e999999999999999999999", "1e999999999999999999999"),
        ("1e999999999", "1e999999999"),
        (r#""1.0""#, "1.0"),
    ] {
        let context = minijinja::context! { id => json::parse(json.as_bytes()).unwrap() };
        assert_eq!("{{ id }}".parse::<Template>().unwrap().id(&context).unwrap(), expected);
    }
}

#[test]
fn members_are_known_only_when_read_by_constant_name() {
    let read = |source: &str| {
        let members = source.parse::<Template>().unwrap().members_read("headers")?;
        Some(Vec::from_iter(members).join(" "))
    };
    assert_eq!(read("{{ headers.a }}{% if headers['x-b'] is defined %}!{% endif %}").unwrap(), "a x-b");
    assert_eq!(read("headers.a {{ event.headers.b }} {{ 'headers' }}").unwrap(), "");
    for source in ["{{ headers }}", "{{ headers[event.name] }}", "{{ headers['a' ~ 'b'] }}"] {
        assert_eq!(read(source), None, "{source}");
    }
}

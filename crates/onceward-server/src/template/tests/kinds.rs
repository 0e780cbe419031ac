//! What each operator, filter and test makes of each kind of value.

use super::*;

const ORDER: &str = r#"{"price":19.99,"text":"500","flag":"false","yes":true,"nothing":null,"empty":"",
    "long":123456789012345678901234567890123456789012345,"fine":0.10000000000000000001,"huge":1e999,
    "lines":[{"sku":"b","cost":0.1,"gift":true},{"sku":"a","cost":0.20000000000000000000,"gift":false},{"sku":"B","cost":10,"gift":false}]}"#;

fn run<T>(expression: &str, read: impl Fn(&Template, &Value) -> Result<T>) -> Result<T, String> {
    let context = minijinja::context! { e => json::parse(ORDER.as_bytes()).unwrap() };
    read(&format!("{{{{ {expression} }}}}").parse().unwrap(), &context).map_err(|error| format!("{error:#}"))
}

fn as_json(expression: &str) -> Result<String, String> {
    run(expression, |template, context| Ok(json::to_raw(&template.value(context)?)?.get().to_owned()))
}

#[test]
fn every_result_is_exact() {
    for (expression, expected) in [
        ("e.price * 100", "1999"),
        ("(e.price * 100) | int", "1999"),
        ("'19.99' | float * 100", "1999"),
        ("e.text | number * 10", "5000"),
        ("' -.50 ' | number", "-0.5"),
        ("0.1 + 0.2", "0.3"),
        ("0.1 + 0.2 == 0.3", "true"),
        ("0.10000000000000000001 == e.fine and e.fine > 0.1", "true"),
        ("1_000.5 * 2", "2001"),
        ("10 / 3 * 3", "10"),
        ("10 ** 40", "10000000000000000000000000000000000000000"),
        ("1 / 8", "0.125"),
        ("[-12050 // 100, -7 % 3, (-12050 / 100) | int]", "[-121,2,-120]"),
        ("1.1 ** 2 + 2 ** -2", "1.46"),
        ("9007199254740993 / 1", "9007199254740993"),
        ("'9007199254740993.7' | int", "9007199254740993"),
        ("e.long + 1", "123456789012345678901234567890123456789012346"),
        ("(-e.fine) | abs", "0.10000000000000000001"),
        (
            "[2.675 | round(2), 2.5 | round, 2.5 | round(method='half-up'), 1250 | round(-2)]",
            "[2.68,2,3,1200]",
        ),
        ("[1.1 | round(2, 'ceil'), 4.35 | round(2, 'floor')]", "[1.1,4.35]"),
        ("['ff' | int(base=16), 'n/a' | int(7), e.nothing | float(default=1)]", "[255,7,1]"),
        ("e.lines | sum(attribute='cost')", "10.3"),
        ("e.lines | map(attribute='cost') | max", "10"),
        ("e.lines | sort(attribute='cost', reverse=true) | join(attribute='sku')", r#""Bab""#),
        ("e.lines | selectattr('cost', 'gt', 0.1) | length", "2"),
        ("e.lines | selectattr('gift') | length", "1"),
        ("e.lines | groupby('sku') | map(attribute='grouper')", r#"["a","b"]"#),
        ("{'a': 1, 'b': e.fine} | dictsort(by='value') | map('first')", r#"["b","a"]"#),
        ("[0.2, e.lines[1].cost] | unique | length", "1"),
        ("e.lines[1].cost in [0.2] and [e.lines[1].cost] == [0.2]", "true"),
        ("['1.10', '2.20'] | map('number') | sum", "3.3"),
        (
            "[0.3 is divisibleby 0.1, e.long is odd, e.long is number, e.yes is number]",
            "[true,true,true,false]",
        ),
        (
            "'%.2f|%08.2f|%+.0f|%-5.1f|%d%%' | format(2.675, -1.5, 0.5, 1, e.price * 100)",
            r#""2.68|-0001.50|+0|1.0  |1999%""#,
        ),
        ("'%(n).20f %(s)3s' | format(n=0.1, s='x')", r#""0.10000000000000000000   x""#),
        ("[e.fine] | tojson", r#""[0.10000000000000000001]""#),
        (
            "[e.text == 5, e.text == none, e.nothing != 'x', e.text in [500, '500']]",
            "[false,false,true,true]",
        ),
        ("'2026-01-09' < '2026-01-10' and 1 < 2 <= 2", "true"),
        ("[e.flag | bool, 1 | bool]", "[false,true]"),
        ("e.empty or e.nothing or 'friend'", r#""friend""#),
        ("[1] + [2]", "[1,2]"),
        ("[['9', '10'] | max(order='number'), ['9', '10', 'A'] | min(order='text')]", r#"["10","10"]"#),
        ("{'9': 1, '10': 2} | dictsort | map('first')", r#"["10","9"]"#),
        ("[{'500': 1}[e.text], {'5': 1}[e.text] | default(0), e.lines[1 + 1].sku]", r#"[1,0,"B"]"#),
        ("[e.yes is true, e.typo is false, e.text is true, '007' == '7']", "[true,false,false,false]"),
    ] {
        assert_eq!(as_json(expression).as_deref(), Ok(expected), "{expression}");
    }
}

#[test]
fn what_has_no_sure_result_fails_and_says_why() {
    for (cause, expressions) in [
        (
            "`| number`",
            &["e.text * 10", "10 * e.text", "'100' + '10'", "e.text + e.text", "-e.text", "e.text // 100"][..],
        ),
        (
            "`| number`",
            &[
                "e.text | round",
                "e.text | abs",
                "[e.text] | sum",
                "e.text is even",
                "'%.2f' | format(e.text)",
            ],
        ),
        (
            "`| number`",
            &["e.text >= 50000", "1 < 2 < e.text", "e.text is gt 5", "[e.text] | select('lt', 5)"],
        ),
        (
            "`| number`",
            &["[e.text, 7] | max", "[7, e.text] | sort", "[[e.text], [7]] | min", "e.text > '1000'"],
        ),
        (
            "`| number`",
            &["['9', '10'] | max", "e.text == 500", "500 != e.text", "e.text in [500]", "[e.text] == [500]"],
        ),
        ("`| number`", &["'9,000' >= '50000'", "['900.00', '1,200.00'] | max", "'0.00' != '0'"]),
        ("`| number`", &["{500: 1}[e.text] | default(0)", "{'2': 1}[1 + 1] | default(0)"]),
        ("`| bool`", &["e.flag == false", "e.yes == 1", "e.flag is not false", "['true'] | select('true')"]),
        ("no order", &["e.nothing < 5", "e.yes > 0", "e.lines > 1", "e.lines[0] > e.lines[1]"]),
        (
            "needs a number",
            &["e.yes + 1", "e.nothing * 2", "[1] * 2", "e.nothing | int", "e.yes | float", "[e.yes] | sum"],
        ),
        (
            "not a decimal",
            &["'1,000' | number", "'' | number", "'NaN' | float", "'inf' | int", "'1e' | number"],
        ),
        (
            "never end",
            &["10 / 3", "[1 / 3]", "'' ~ 1 / 3", "(1 / 3) | string", "[1 / 3] | join", "(1 / 3) | tojson"],
        ),
        ("zero", &["1 / 0", "1 // 0.0", "1 % 0", "0 ** -1"]),
        ("whole", &["2 ** 0.5", "'%d' | format(e.price)"]),
        ("200 digits", &["e.huge + 1", "10 ** 200", "9 ** 999999999", "1 | round(999)", "'1e999' | int(0)"]),
        (
            "null",
            &[
                "'a' ~ e.nothing",
                "e.nothing | string",
                "['a', e.nothing] | join",
                "[e.nothing] | map('upper')",
            ],
        ),
        ("an item has no price", &["e.lines | sum(attribute='price')", "e.lines | max(attribute='price')"]),
        (
            "e.typo is missing",
            &["e.typo * 2", "e.typo is eq 1", "[1, e.typo] | join", "e.typo | int(0)", "'a' ~ e.typo"],
        ),
        (
            "true or false",
            &["1 if e.flag else 2", "not e.flag", "e.flag and 1", "e.lines | selectattr('sku')"],
        ),
        ("text to find", &["5 in e.text"]),
    ] {
        for expression in expressions {
            let result = as_json(expression);
            assert!(result.as_ref().is_err_and(|error| error.contains(cause)), "{expression}: {result:?}");
        }
    }
}

#[test]
fn a_condition_is_true_or_false_in_every_part() {
    for expression in
        ["e.flag", "e.price", "e.nothing", "e.lines", "'true'", "e.empty or e.yes", "e.yes and e.flag"]
    {
        assert!(run(expression, Template::holds).unwrap_err().contains("true or false"), "{expression}");
    }
    assert_eq!(run("e.typo is defined and e.typo > 5", Template::holds), Ok(false));
    assert_eq!(run("e.yes or e.typo", Template::holds), Ok(true));
    for source in ["{% if event.n %}!{% endif %}", "{% for x in [1] if x %}{% endfor %}"] {
        assert!(with(source, Template::text).unwrap_err().contains("true or false"), "{source}");
    }
    let is_sound = |source: &str| source.parse::<Template>().unwrap().check_condition().is_ok();
    assert_eq!(
        ["a > 5", "{{ a }} > 5", "{{ a }} == {{ b }}", "true", "{{ a }}"].map(is_sound),
        [false, false, false, true, true]
    );
}

#[test]
fn a_lookup_is_absent_only_if_found_could_be_judged() {
    let context = minijinja::context! { e => json::parse(ORDER.as_bytes()).unwrap() };
    let judged =
        |found: &str| judge(&found.parse().unwrap(), Some(&"{{ true }}".parse().unwrap()), &context).ok();
    assert_eq!(judged("{{ e.id is defined }}"), Some(Some(false)));
    assert_eq!(judged("{{ e['items'] | length > 0 }}"), Some(Some(false)));
    assert_eq!(judged("{{ e.text }}"), None);
    assert_eq!(judged("{{ e.text > 0 }}"), None);
}

#[test]
fn the_manuals_examples_are_true() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/templates.md")).unwrap();
    let rows = Vec::from_iter(manual.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | ")));
    assert!(rows.len() >= 15);
    for (expression, rest) in rows {
        let given = rest.strip_prefix('`').and_then(|rest| rest.split('`').next());
        assert_eq!(
            run(&expression.replace("\\|", "|"), Template::text).ok().as_deref(),
            given,
            "{expression}"
        );
    }
}

//! A rewritten template means the same as the original.

use super::*;

#[test]
fn it_renders_as_minijinja_would() {
    let event = r#"{"rows":[{"n":2,"s":"<a>"},{"n":1,"s":"it's"}],"tree":[{"k":1,"c":[{"k":2,"c":[]}]}],"o":{},"f":1e-7}"#;
    let context = minijinja::context! { e => json::parse(event.as_bytes()).unwrap() };
    let long_sum = format!("{{{{ {} }}}} {{{{ {} }}}}", ["1"; 100].join(" + "), ["'a'"; 100].join(" ~ "));
    for source in [
        "",
        "a {\n{{ 1 }} } {# note #}\r\n b\n\n",
        "  {{- 1 -}}  \n {%- if true -%}  x {%- endif %} {% raw %}{{ a }}{% if %}{{% endraw %}{ ",
        r#"{{ 'a"b' "c\n\u00e9\\" }} {{ '}}' }} {{ '😀\t' }} {{ 0x10 }} {{ 1.5e3 }} {{ 2. }}"#,
        "{{ 2 + 3 * 4 - -1 }} {{ (2 + 3) * 4 }} {{ 2 - (3 - 4) }} {{ 2 ** 3 ** 2 }} {{ -2 | abs }} {{ 1 ~ 2 * 3 }}",
        "{% if 1 > 2 %}a{% elif not 2 in [3] and 'a' not in 'bc' %}b{% else %}c{% endif %}",
        "{{ 'a' if 1 < 2 < 3 not in [4] else 'b' }}{{ 'c' ~ ('d' if false) }}{{ 'e' if e.x is not defined else 'f' }}",
        "{% for r in e.rows if r.n > 0 %}{{ loop.index }}{{ loop.cycle('x', 'y') }}{{ r['s'] }}{% else %}-{% endfor %}",
        "{% for k, (a, b) in {'p': (1, 2), 'q': [3, 4]} | items %}{{ k }}{{ a + b }}{% endfor %}",
        "{% for t in e.tree recursive %}{{ t.k }}{{ loop(t.c) }}{% endfor %}",
        "{% set ns = namespace(n=0) %}{% for r in e.rows %}{% set ns.n = ns.n + r.n %}{% endfor %}{{ ns.n }}",
        "{% set a, b = 1, 2 %}{% with c = a + b, (d, f) = [4, 5] %}{{ c }}{{ d }}{{ f }}{% endwith %}",
        "{% set t | upper | replace('A', 'b') %}a{{ 1 }}{% endset %}{{ t }}{% filter trim | title %} ab {% endfilter %}",
        "{% macro m(a, b=1 + 1) %}{{ a * b }}{{ caller(7) }}{% endmacro %}{% call(x) m(3) %}{{ x }}{% endcall %}",
        "{% macro m(a, b) %}{{ a - b }}{% endmacro %}{{ m(*[5], **{'b': 1}) }}{% do m(1, 1) %}{% block b %}z{% endblock %}",
        "{{ e.rows.0.s }}{{ e.rows[-1].n }}{{ 'abcdef'[1:5:2] }}{{ 'abc'[:-1] }}{{ (e.rows | first).n }}{{ (1,)[0] }}",
        "{{ e | tojson }} {{ e | tojson(indent=3) }} {{ e.o | tojson(true) }} {{ {1: none} | tojson }}",
        "{{ e.rows | sort(attribute='n, s') | map(attribute='s') | map('upper') | join(', ') }}",
        "{% for n, rows in e.rows | groupby('n') %}{{ n }}{{ rows | length }}{% endfor %}{{ ['b', 'A', 'a'] | unique | min }}",
        "{{ '%s|%5d|%-4s|%03x' | format('a', 12, 'b', 255) }}{{ [] | max | default('none') }}{{ 'a b' | split | last }}",
        &long_sum,
    ] {
        let ours = source.parse::<Template>().unwrap_or_else(|error| panic!("{source}: {error}"));
        let theirs = Environment::new().render_str(source, context.clone()).unwrap();
        assert_eq!(ours.text(&context).map_err(|error| error.to_string()), Ok(theirs), "{source}");
    }
}

#[test]
fn an_id_made_of_json_is_the_one_that_is_stored() {
    let event = r#"[19.990000000000000000, 0.000001234567890123456, 0.30000000000000004, 1e999, 2.0, "<é>"]"#;
    let context = minijinja::context! { e => json::parse(event.as_bytes()).unwrap() };
    let id = "{{ e | tojson }}".parse::<Template>().unwrap().id(&context).unwrap();
    assert_eq!(id, Environment::new().render_str("{{ e | tojson }}", context).unwrap());
}

#[test]
fn values_stay_escaped_in_what_is_joined_or_formatted() {
    let source = "{{ '<b>%s</b>' | safe | format('<') }}{{ '<' ~ 1 }}{{ ['<', '<i>' | safe] | join }}{{ '%s' | format('<') }}";
    assert_eq!(with(source, Template::html).unwrap(), "<b>&lt;</b>&lt;1&lt;<i>&lt;");
}

#[test]
fn what_could_never_run_is_an_error_when_it_is_read() {
    for (source, cause) in [
        ("{{ a | rond }}", "no filter `rond`"),
        ("{% if false %}{{ [a | rond] }}{% endif %}", "no filter `rond`"),
        ("{% filter rond %}{% endfilter %}", "no filter `rond`"),
        ("{{ a | map('rond') }}", "no filter `rond`"),
        ("{{ a | _add(1) }}", "no filter `_add`"),
        ("{{ a is postive }}", "no test `postive`"),
        ("{{ a | selectattr('n', 'gte', 1) }}", "no test `gte`"),
        ("{{ a | reject(b) }}", "in quotes"),
        ("{{ now() }}", "no function `now`"),
        ("{{ event() }}", "no function `event`"),
        ("{{ a.upper() }}", "no method `upper`"),
        ("{% include 'text' %}", "no other template"),
        ("{{ 'user-' + a }}", "join text with `~`"),
        ("{{-a}}", "could negate"),
    ] {
        let error = source.parse::<Template>().unwrap_err();
        assert!(error.contains(cause), "{source}: {error}");
    }
}

use serde_json::json;

use super::{assert_says, text};
use crate::support::Workspace;

fn assert_answers(cases: &[(&str, &str)]) {
    let workspace = Workspace::new().init();
    for (expression, answer) in cases {
        assert_eq!(
            text(workspace.call("calculator", json!({ "expression": expression })), "ok"),
            *answer,
            "{expression}"
        );
    }
}

fn assert_refuses(cases: &[(&str, &str)]) {
    let workspace = Workspace::new().init();
    for (expression, cause) in cases {
        assert_says(workspace.call("calculator", json!({ "expression": expression })), "invalid", cause);
    }
}

#[test]
fn operators_bind_as_in_mathematics() {
    assert_answers(&[
        ("1234 * 5678", "7006652"),
        ("2 + 3 * 4 - 6 / 2 / 3", "13"),
        ("-2^2", "-4"),
        ("2^-1", "0.5"),
        ("2**3**2", "512"),
        ("-3!", "-6"),
        ("-7 // 2", "-4"),
        ("-7 % 3", "2"),
        ("6 × 7 ÷ 2 − 1 =", "20"),
        ("0xff + 1_000 + 1.5e2", "1405"),
    ]);
}

#[test]
fn integers_and_decimals_are_exact() {
    assert_answers(&[
        ("0.1 + 0.2", "0.3"),
        ("2^100 + 1", "1267650600228229401496703205377"),
        ("1/3 * 3", "1"),
        ("-2/3", "-0.66666666666666666667"),
        ("10^25 / 3", "3333333333333333333333333.333333"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("sqrt(10^40) + 1", "100000000000000000001"),
        ("(-8)^(1/3)", "-2"),
        ("floor(log10(1000))", "3"),
        ("comb(52, 5) + gcd(12, 18) + max(1, 234)", "2599200"),
        ("3000! / 2999!", "3000"),
    ]);
}

#[test]
fn an_approximation_shows_only_digits_that_are_known() {
    assert_answers(&[
        ("sqrt(2)", "1.4142135623731"),
        ("sin(pi)", "0"),
        ("cos(radians(60))", "0.5"),
        ("exp(50)", "5.18470552858707e21"),
        ("round(1000 * (1 + 0.05/365)^(365*30), 2)", "4481.23"),
        ("floor(log10(2^5000))", "1505"),
    ]);
    assert_refuses(&[
        ("tan(pi/2)", "undefined"),
        ("sqrt(10^40 + 1) - 10^20", "precisely"),
        ("sin(10^30)", "precisely"),
    ]);
}

#[test]
fn notation_with_two_readings_is_refused() {
    assert_refuses(&[
        ("1,234 + 1", "thousands separators"),
        ("max(1,234, 5)", "thousands separators"),
        ("1,5 * 2", "comma"),
        ("1 000", "expected an operator"),
        ("6/2(1+2)", "to multiply, write *"),
        ("200 + 10% - 5", "15/100"),
        ("log(100)", "ln(x)"),
        ("5!!", "expected an operator"),
        ("1.234.567", "not a number"),
    ]);
}

#[test]
fn a_mistake_or_an_excess_is_named() {
    assert_refuses(&[
        ("1 / 0", "division by zero"),
        ("sqrt(-1)", "not a real number"),
        ("(1 + 2", "never closed"),
        ("", "expected a number"),
        ("frob(2)", "no function frob"),
        ("9^9^9", "out of range"),
        ("1000000!", "out of range"),
        ("exp(-1000)", "out of range"),
        (&"(".repeat(10_000), "nested"),
        (&"-".repeat(10_000), "nested"),
    ]);
}

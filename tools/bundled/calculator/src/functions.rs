//! The named constants and functions.

use std::f64::consts;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

use crate::number::{Number, Result, imprecise, too_large};

const FUNCTIONS: &str = "abs, sqrt, cbrt, pow, exp, ln, log10, log2, log(x, base), sin, cos, tan, asin, acos, atan, \
    sinh, cosh, tanh, radians, degrees, floor, ceil, trunc, round(x, places), min, max, sum, mean, mod, gcd, lcm, \
    factorial, comb(n, k), perm(n, k)";

pub fn constant(name: &str) -> Result<Number> {
    match name {
        "pi" => Number::near(consts::PI, 0.0),
        "tau" => Number::near(consts::TAU, 0.0),
        "e" => Number::near(consts::E, 0.0),
        _ => Err(format!("{name:?} is not a number: the constants are pi, tau and e, and a function needs (…)")),
    }
}

pub fn call(name: &str, arguments: &[Number]) -> Result<Number> {
    let integer = Number::integer;
    match (name, arguments) {
        ("abs", [x]) => Ok(x.abs()),
        ("sqrt", [x]) => x.power(&integer(1).divide(&integer(2))?),
        ("cbrt", [x]) => x.power(&integer(1).divide(&integer(3))?),
        ("pow", [x, y]) => x.power(y),
        ("mod", [x, y]) => x.remainder(y),
        ("exp" | "cos" | "cosh", [x]) if x.is(0) => Ok(integer(1)),
        ("sin" | "tan" | "asin" | "atan" | "sinh" | "tanh", [x]) if x.is(0) => Ok(integer(0)),
        ("acos", [x]) if x.is(1) => Ok(integer(0)),
        ("sin" | "cos" | "tan", [x]) if x.bounds()?.1 > 1e-3 => Err(imprecise()),
        ("exp", [x]) => x.apply(f64::exp),
        ("sin", [x]) => x.apply(f64::sin),
        ("cos", [x]) => x.apply(f64::cos),
        ("tan", [_]) => call("sin", arguments)?.divide(&call("cos", arguments)?),
        ("asin", [x]) => x.apply(f64::asin),
        ("acos", [x]) => x.apply(f64::acos),
        ("atan", [x]) => x.apply(f64::atan),
        ("sinh", [x]) => x.apply(f64::sinh),
        ("cosh", [x]) => x.apply(f64::cosh),
        ("tanh", [x]) => x.apply(f64::tanh),
        ("radians", [x]) => x.multiply(&constant("pi")?)?.divide(&integer(180)),
        ("degrees", [x]) => x.multiply(&integer(180))?.divide(&constant("pi")?),
        ("ln", [x]) => ln(x),
        ("log10", [x]) => log(x, &integer(10)),
        ("log2", [x]) => log(x, &integer(2)),
        ("log", [x, base]) => log(x, base),
        ("log", [_]) => Err("log(x) is ambiguous: write ln(x), log10(x) or log(x, base)".into()),
        ("floor", [x]) => x.floor(),
        ("ceil", [x]) => Ok(x.negate().floor()?.negate()),
        ("trunc", [x]) => call(if x.is_negative() { "ceil" } else { "floor" }, arguments),
        ("round", [x]) => round(x, &integer(0)),
        ("round", [x, places]) => round(x, places),
        ("min", [first, rest @ ..]) => rest.iter().try_fold(first.clone(), |a, b| pick(a, b, true)),
        ("max", [first, rest @ ..]) => rest.iter().try_fold(first.clone(), |a, b| pick(a, b, false)),
        ("sum", _) => arguments.iter().try_fold(integer(0), |sum, x| sum.add(x)),
        ("mean" | "avg", _) => call("sum", arguments)?.divide(&Number::exact(BigInt::from(arguments.len()))?),
        ("gcd", _) => arguments.iter().try_fold(integer(0), |a, b| Number::exact(whole(&a)?.gcd(whole(b)?))),
        ("lcm", _) => arguments.iter().try_fold(integer(1), |a, b| Number::exact(whole(&a)?.lcm(whole(b)?))),
        ("factorial", [n]) => arrangements(count(n)?, count(n)?, false),
        ("perm", [n, k]) => arrangements(count(n)?, count(k)?, false),
        ("comb", [n, k]) => arrangements(count(n)?, count(k)?, true),
        _ => Err(format!("there is no function {name} of {} argument(s). There are: {FUNCTIONS}", arguments.len())),
    }
}

fn whole(x: &Number) -> Result<&BigInt> {
    x.as_integer().ok_or_else(|| "this function takes whole numbers".into())
}

fn count(x: &Number) -> Result<u64> {
    if x.is_negative() {
        return Err("this function takes no negative number".into());
    }
    whole(x)?.to_u64().ok_or_else(too_large)
}

/// The ways to take `k` things from `n`.
fn arrangements(n: u64, k: u64, in_any_order: bool) -> Result<Number> {
    if k > n {
        return Ok(Number::integer(0));
    }
    let steps = if in_any_order { k.min(n - k) } else { k };
    (0..steps).try_fold(Number::integer(1), |ways, taken| {
        Number::exact(whole(&ways)? * (n - taken) / if in_any_order { taken + 1 } else { 1 })
    })
}

fn pick(a: Number, b: &Number, smaller: bool) -> Result<Number> {
    match a.add(&b.negate())? {
        // Too close to order: either will do, but it is no more precise than their difference.
        Number::Near { value, error } if value.abs() <= error => Number::near(a.bounds()?.0, 2.0 * error),
        difference => Ok(if difference.is_negative() == smaller { a } else { b.clone() }),
    }
}

/// Halves go away from zero.
fn round(x: &Number, places: &Number) -> Result<Number> {
    whole(places)?;
    let (scale, half) = (Number::integer(10).power(places)?, Number::integer(1).divide(&Number::integer(2))?);
    let magnitude = x.abs().multiply(&scale)?.add(&half)?.floor()?.divide(&scale)?;
    Ok(if x.is_negative() { magnitude.negate() } else { magnitude })
}

fn ln(x: &Number) -> Result<Number> {
    match x {
        _ if x.is_negative() || x.is(0) => Err("a logarithm needs a number above zero".into()),
        _ if x.is(1) => Ok(Number::integer(0)),
        Number::Near { value, error } if value <= error => Err(imprecise()),
        // Past the range of floats, count the bits that do not fit.
        Number::Exact(value) if value.is_integer() && value.numer().bits() > 1000 => {
            let dropped = value.numer().bits() - 64;
            let leading = ln(&Number::exact(value.numer() >> dropped)?)?;
            leading.add(&Number::near(dropped as f64 * consts::LN_2, 0.0)?)
        }
        _ => x.apply(f64::ln),
    }
}

fn log(x: &Number, base: &Number) -> Result<Number> {
    let quotient = ln(x)?.divide(&ln(base)?)?;
    let nearest = Number::integer(quotient.bounds()?.0.round() as i32);
    let is_exact = match (base.power(&nearest), x) {
        (Ok(Number::Exact(power)), Number::Exact(x)) => power == *x,
        _ => false,
    };
    Ok(if is_exact { nearest } else { quotient })
}

//! Writes a number with only the digits that are known.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use crate::number::{Number, Result, imprecise};

/// Significant digits of a fraction that does not end.
const DIGITS: usize = 20;
/// A fraction that ends within this many further places is written whole.
const EXTRA_PLACES: usize = 80;

pub fn write(number: &Number) -> Result<String> {
    match number {
        Number::Exact(value) if value.is_integer() => Ok(value.numer().to_string()),
        Number::Exact(value) => Ok(format!("{}{}", if value.is_negative() { "-" } else { "" }, fraction(&value.abs()))),
        Number::Near { value, error } => approximation(*value, *error),
    }
}

fn fraction(value: &BigRational) -> String {
    let (numerator, denominator) = (value.numer(), value.denom());
    let scaled = |places: usize| numerator * BigInt::from(10).pow(places as u32);
    let places = (DIGITS + denominator.to_string().len()).saturating_sub(numerator.to_string().len()).max(6);
    let (digits, remainder) = scaled(places + EXTRA_PLACES).div_rem(denominator);
    if remainder.is_zero() {
        return with_point(&digits, places + EXTRA_PLACES).trim_end_matches('0').to_owned();
    }
    // Trailing zeros stay, so that a rounded result never looks like a whole number.
    with_point(&((scaled(places) * 2 + denominator) / (denominator * 2)), places)
}

fn with_point(digits: &BigInt, places: usize) -> String {
    let mut text = format!("{:0>width$}", digits.to_string(), width = places + 1);
    text.insert(text.len() - places, '.');
    text
}

fn approximation(value: f64, error: f64) -> Result<String> {
    // As in sin(pi): nothing is left but rounding.
    if value.abs() <= error && error < 1e-12 {
        return Ok("0".into());
    }
    let magnitude = value.abs().log10().floor();
    let known = (magnitude - (2.0 * error).log10().ceil() + 1.0).min(15.0);
    if known < 3.0 {
        return Err(imprecise());
    }
    let scientific = format!("{value:.*e}", known as usize - 1);
    let rounded: f64 = scientific.parse().map_err(|_| imprecise())?;
    // Plain notation would pad a large number with zeros that are not its digits.
    Ok(if (-7.0..known).contains(&magnitude) { rounded.to_string() } else { format!("{rounded:e}") })
}

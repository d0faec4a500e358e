//! Numbers that know how precise they are.

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

pub type Result<T> = std::result::Result<T, String>;

pub const MAX_DIGITS: usize = 10_000;
const MAX_BITS: u64 = 33_223;
/// Reducing a fraction takes quadratic time, so longer ones go on as approximations.
const MAX_FRACTION_BITS: u64 = 4096;

#[derive(Clone, Debug)]
pub enum Number {
    Exact(BigRational),
    /// The true value is within `error` of `value`.
    Near {
        value: f64,
        error: f64,
    },
}

use Number::{Exact, Near};

pub fn too_large() -> String {
    format!("a number is out of range: the limit is {MAX_DIGITS} digits, or about 1e±300 where it is not exact")
}

pub fn imprecise() -> String {
    "the result is undefined, or cannot be computed precisely enough from irrational values".into()
}

fn bits(value: &BigRational) -> u64 {
    value.numer().bits().max(value.denom().bits())
}

impl Number {
    pub fn exact(value: impl Into<BigRational>) -> Result<Self> {
        let value = value.into();
        if value.denom().bits() > MAX_FRACTION_BITS {
            let (value, error) = Exact(value).bounds()?;
            return Self::near(value, error);
        }
        if bits(&value) > MAX_BITS { Err(too_large()) } else { Ok(Exact(value)) }
    }

    pub fn integer(value: i32) -> Self {
        Exact(BigInt::from(value).into())
    }

    /// The result of one floating-point operation, whose own rounding is added to `error`.
    pub fn near(value: f64, error: f64) -> Result<Self> {
        let error = error + value.abs() * f64::EPSILON;
        match value {
            _ if value.is_nan() => Err("the result is not a real number".into()),
            _ if value.is_finite() && error.is_normal() => Ok(Near { value, error }),
            _ => Err(too_large()),
        }
    }

    /// The nearest float, and how far the true value may be from it.
    pub fn bounds(&self) -> Result<(f64, f64)> {
        match self {
            Near { value, error } => Ok((*value, *error)),
            Exact(exact) => {
                let value =
                    exact.to_f64().filter(|value| value.is_normal() || exact.is_zero()).ok_or_else(too_large)?;
                let is_lossless = BigRational::from_float(value).as_ref() == Some(exact);
                Ok((value, if is_lossless { 0.0 } else { value.abs() * f64::EPSILON / 2.0 }))
            }
        }
    }

    pub fn as_integer(&self) -> Option<&BigInt> {
        match self {
            Exact(value) if value.is_integer() => Some(value.numer()),
            _ => None,
        }
    }

    pub fn is(&self, integer: i32) -> bool {
        self.as_integer().and_then(BigInt::to_i32) == Some(integer)
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Exact(value) => value.is_negative(),
            Near { value, .. } => *value < 0.0,
        }
    }

    pub fn negate(&self) -> Self {
        match self {
            Exact(value) => Exact(-value),
            Near { value, error } => Near { value: -value, error: *error },
        }
    }

    pub fn abs(&self) -> Self {
        if self.is_negative() { self.negate() } else { self.clone() }
    }

    pub fn add(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Exact(a), Exact(b)) if a.is_integer() && b.is_integer() => Self::exact(a.numer() + b.numer()),
            (Exact(a), Exact(b)) => Self::exact(a + b),
            _ => {
                let ((a, a_error), (b, b_error)) = (self.bounds()?, other.bounds()?);
                Self::near(a + b, a_error + b_error)
            }
        }
    }

    pub fn multiply(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Exact(a), Exact(b)) if a.is_integer() && b.is_integer() => Self::exact(a.numer() * b.numer()),
            (Exact(a), Exact(b)) => Self::exact(a * b),
            _ if self.is(0) || other.is(0) => Ok(Self::integer(0)),
            _ => {
                let ((a, a_error), (b, b_error)) = (self.bounds()?, other.bounds()?);
                Self::near(a * b, a.abs() * b_error + b.abs() * a_error + a_error * b_error)
            }
        }
    }

    pub fn divide(&self, other: &Self) -> Result<Self> {
        match other {
            _ if other.is(0) => Err("division by zero".into()),
            Exact(divisor) => self.multiply(&Exact(divisor.recip())),
            Near { value, error } if value.abs() <= 2.0 * error => Err(imprecise()),
            Near { .. } => self.multiply(&other.apply(f64::recip)?),
        }
    }

    /// Has the divisor's sign, so that `a == a // b * b + a % b`.
    pub fn remainder(&self, other: &Self) -> Result<Self> {
        match (self.as_integer(), other.as_integer()) {
            (Some(a), Some(b)) if !b.is_zero() => Self::exact(a.mod_floor(b)),
            _ => self.add(&self.divide(other)?.floor()?.multiply(other)?.negate()),
        }
    }

    pub fn floor(&self) -> Result<Self> {
        match self {
            Exact(value) => Ok(Exact(value.floor())),
            Near { value, error } if (value - error).floor() == (value + error).floor() => {
                BigRational::from_float(value.floor()).map(Exact).ok_or_else(imprecise)
            }
            Near { .. } => Err(imprecise()),
        }
    }

    /// Applies a function that is smooth near this number, and measures the error at the ends of its range.
    pub fn apply(&self, function: impl Fn(f64) -> f64) -> Result<Self> {
        let (value, error) = self.bounds()?;
        let result = function(value);
        let ends = [(value - error).min(value.next_down()), (value + error).max(value.next_up())];
        let spread = ends.iter().map(|&end| (function(end) - result).abs()).fold(0.0, f64::max);
        Self::near(result, if error == 0.0 { 0.0 } else { spread })
    }

    pub fn power(&self, exponent: &Self) -> Result<Self> {
        if self.is(0) && exponent.is_negative() {
            return Err("division by zero".into());
        }
        if self.is(1) || exponent.is(0) {
            return Ok(Self::integer(1));
        }
        if self.is(0) {
            return Ok(Self::integer(0));
        }
        if self.is_negative() {
            // Odd roots of negative numbers are real.
            return match exponent {
                Exact(ratio) if ratio.denom().is_odd() => {
                    let magnitude = self.abs().power(exponent)?;
                    Ok(if ratio.numer().is_odd() { magnitude.negate() } else { magnitude })
                }
                _ => Err("the result is not a real number".into()),
            };
        }
        if let (Exact(base), Exact(exponent)) = (self, exponent)
            && let Some(exact) = exact_power(base, exponent)
        {
            return Self::exact(exact);
        }
        let ((base, _), (power, power_error)) = (self.bounds()?, exponent.bounds()?);
        let (value, error) = self.apply(|base| base.powf(power))?.bounds()?;
        let from_exponent = if value == 0.0 { 0.0 } else { value * (base.ln().abs() * power_error).exp_m1() };
        Self::near(value, error + from_exponent)
    }
}

/// `base ^ exponent` for a positive base, if that is rational and of a size worth computing.
fn exact_power(base: &BigRational, exponent: &BigRational) -> Option<BigRational> {
    let (power, degree) = (exponent.numer().to_i32()?, exponent.denom().to_u32()?);
    if u64::from(degree) > bits(base) {
        return None;
    }
    let root = |whole: &BigInt| Some(whole.nth_root(degree)).filter(|root| root.pow(degree) == *whole);
    let root =
        if degree.is_one() { base.clone() } else { BigRational::new_raw(root(base.numer())?, root(base.denom())?) };
    ((bits(&root) - 1) * u64::from(power.unsigned_abs()) <= MAX_BITS).then(|| root.pow(power))
}

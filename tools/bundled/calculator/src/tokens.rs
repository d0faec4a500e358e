//! Splits an expression into numbers, names and symbols.

use num_bigint::BigInt;
use num_rational::BigRational;

use crate::number::{MAX_DIGITS, Result, too_large};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Number(BigRational),
    Name(String),
    Symbol(char),
}

/// Stands for `//`, division that rounds down.
pub const FLOOR_DIVIDE: char = '⌊';

/// Each token, with its text.
pub fn split(expression: &str) -> Result<Vec<(Token, &str)>> {
    let mut rest = expression.trim_start_matches('\u{feff}').trim().trim_end_matches('=').trim_end();
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '0'..='9' | '.' => number(rest)?,
            '*' if rest.starts_with("**") => (Token::Symbol('^'), 2),
            '/' if rest.starts_with("//") => (Token::Symbol(FLOOR_DIVIDE), 2),
            '+' | '-' | '*' | '/' | '%' | '^' | '!' | '(' | ')' | ',' => (Token::Symbol(first), 1),
            '×' | '·' => (Token::Symbol('*'), first.len_utf8()),
            '÷' => (Token::Symbol('/'), first.len_utf8()),
            '−' => (Token::Symbol('-'), first.len_utf8()),
            'π' => (Token::Name("pi".into()), first.len_utf8()),
            'a'..='z' | 'A'..='Z' => {
                let name = prefix(rest, |c| c.is_ascii_alphanumeric());
                (Token::Name(name.to_ascii_lowercase()), name.len())
            }
            _ => return Err(format!("{first:?} is not understood: use numbers, + - * / % ^ ! and parentheses")),
        };
        tokens.push((token, &rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn prefix(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

fn number(text: &str) -> Result<(Token, usize)> {
    let malformed = |written: &str| format!("{written:?} is not a number");
    if let Some((_, radix)) = [("0x", 16), ("0o", 8), ("0b", 2)].iter().find(|(mark, _)| text.starts_with(mark)) {
        let written = prefix(text, |c| c.is_ascii_alphanumeric() || c == '_');
        let value = BigInt::parse_bytes(&written.as_bytes()[2..], *radix).ok_or_else(|| malformed(written))?;
        return Ok((Token::Number(value.into()), written.len()));
    }

    let mantissa = prefix(text, |c| c.is_ascii_digit() || c == '.' || c == '_');
    let rest = &text[mantissa.len()..];
    let group = rest.strip_prefix(',').map_or("", |rest| prefix(rest, |c| c.is_ascii_digit()));
    if mantissa.len() <= 3 && !mantissa.contains('.') && group.len() == 3 {
        return Err(format!(
            "\"{mantissa},{group}\" is ambiguous: write numbers without thousands separators, with a point for \
             decimals, and put a space after a comma between arguments"
        ));
    }

    let plain = mantissa.replace('_', "");
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let exponent = exponent(rest);
    let power = exponent.get(1..).map_or(Ok(0), str::parse::<i32>).map_err(|_| too_large())?;
    if plain.len() > MAX_DIGITS || power.unsigned_abs() as usize > MAX_DIGITS {
        return Err(too_large());
    }
    let digits: BigInt = format!("{whole}{fraction}").parse().map_err(|_| malformed(mantissa))?;
    let power = power - fraction.len() as i32;
    let scale = BigInt::from(10).pow(power.unsigned_abs());
    let value = if power < 0 { BigRational::new(digits, scale) } else { (digits * scale).into() };
    Ok((Token::Number(value), mantissa.len() + exponent.len()))
}

/// The `e-5` at the start of `text`, if there is one.
fn exponent(text: &str) -> &str {
    let Some(signed) = text.strip_prefix(['e', 'E']) else { return "" };
    let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    match prefix(unsigned, |c| c.is_ascii_digit()).len() {
        0 => "",
        digits => &text[..text.len() - unsigned.len() + digits],
    }
}

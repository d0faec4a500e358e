//! Evaluates by recursive descent. Notation that people read in two ways is refused, not guessed at.

use std::{iter::Peekable, vec};

use crate::{
    functions,
    number::{Number, Result},
    tokens::{self, FLOOR_DIVIDE, Token},
};

const MAX_DEPTH: usize = 200;

pub fn evaluate(expression: &str) -> Result<Number> {
    let mut parser = Parser { tokens: tokens::split(expression)?.into_iter().peekable(), depth: 0 };
    let value = parser.sum()?;
    if parser.tokens.peek().is_some() { Err(parser.unexpected()) } else { Ok(value) }
}

struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<(Token, &'a str)>>,
    depth: usize,
}

impl Parser<'_> {
    fn take(&mut self, symbols: &[char]) -> Option<char> {
        match self.tokens.next_if(|(token, _)| matches!(token, Token::Symbol(symbol) if symbols.contains(symbol))) {
            Some((Token::Symbol(symbol), _)) => Some(symbol),
            _ => None,
        }
    }

    fn sum(&mut self) -> Result<Number> {
        let mut value = self.product()?;
        while let Some(operator) = self.take(&['+', '-']) {
            let term = self.product()?;
            value = value.add(&if operator == '-' { term.negate() } else { term })?;
        }
        Ok(value)
    }

    fn product(&mut self) -> Result<Number> {
        let mut value = self.signed()?;
        while let Some(operator) = self.take(&['*', '/', '%', FLOOR_DIVIDE]) {
            if operator == '%' && !self.operand_follows() {
                return Err("% is the remainder, as in 7 % 3 or 7 % (-3). For 15%, write 15/100".into());
            }
            let operand = self.signed()?;
            value = match operator {
                '*' => value.multiply(&operand)?,
                '/' => value.divide(&operand)?,
                '%' => value.remainder(&operand)?,
                _ => value.divide(&operand)?.floor()?,
            };
        }
        Ok(value)
    }

    fn operand_follows(&mut self) -> bool {
        match self.tokens.peek() {
            Some((Token::Name(name), _)) => name != "of",
            Some((token, _)) => matches!(token, Token::Number(_) | Token::Symbol('(')),
            None => false,
        }
    }

    /// Every recursion passes through here.
    fn signed(&mut self) -> Result<Number> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("the expression is nested more than {MAX_DEPTH} deep"));
        }
        let value = match self.take(&['+', '-']) {
            Some('-') => self.signed()?.negate(),
            Some(_) => self.signed()?,
            None => self.power()?,
        };
        self.depth -= 1;
        Ok(value)
    }

    fn power(&mut self) -> Result<Number> {
        let mut base = self.operand()?;
        if self.take(&['!']).is_some() {
            base = functions::call("factorial", &[base])?;
        }
        if self.take(&['^']).is_some() { base.power(&self.signed()?) } else { Ok(base) }
    }

    fn operand(&mut self) -> Result<Number> {
        match self.tokens.next() {
            Some((Token::Number(value), _)) => Number::exact(value),
            Some((Token::Symbol('('), _)) => {
                let value = self.sum()?;
                self.close(value)
            }
            Some((Token::Name(name), _)) if self.take(&['(']).is_some() => {
                let mut arguments = vec![self.sum()?];
                while self.take(&[',']).is_some() {
                    arguments.push(self.sum()?);
                }
                functions::call(&name, &self.close(arguments)?)
            }
            Some((Token::Name(name), _)) => functions::constant(&name),
            Some((Token::Symbol(_), text)) => Err(format!("expected a number, but found {text:?}")),
            None => Err("expected a number, but the expression ended".into()),
        }
    }

    fn close<T>(&mut self, inside: T) -> Result<T> {
        self.take(&[')']).map(|_| inside).ok_or_else(|| self.unexpected())
    }

    fn unexpected(&mut self) -> String {
        match self.tokens.peek() {
            None => "a \"(\" is never closed".into(),
            Some((Token::Symbol(')'), _)) => "a \")\" has no \"(\"".into(),
            Some((Token::Symbol(','), _)) => "a comma only separates a function's arguments: write 1.5 or 1500".into(),
            Some((_, text)) => format!("expected an operator before {text:?}: to multiply, write *"),
        }
    }
}

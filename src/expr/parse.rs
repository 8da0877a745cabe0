//! Parses an expression by precedence climbing. Its limits keep every later walk of the tree off the end of the stack.

use super::functions::require_known;
use super::syntax::{Expr, Function, Operator};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::Names;
use crate::limits;

const BACKTICKS: &str = "check it, and put a name with spaces or punctuation in `backticks`";

/// Parses an expression. A column called `pi` hides the constant.
pub fn parse(text: &str, names: &Names) -> Result<Expr> {
    let mut parser = Parser {
        text,
        rest: text,
        names,
        depth: 0,
        operators: 0,
    };
    let expr = parser.expression(0)?;
    if parser.rest.trim().is_empty() {
        Ok(expr)
    } else {
        Err(parser.expected("an operator"))
    }
}

/// Parses as [`parse`] does, except that a whole text that is a column's name is that column, whatever it contains.
pub fn parse_item(text: &str, names: &Names) -> Result<Expr> {
    if names.contains(text) {
        return Ok(Expr::Name(text.trim().into()));
    }
    // Words with spaces between them are a mistyped name rather than a broken expression.
    let is_wordy = !text.trim().is_empty() && text.chars().all(|c| is_name_part(c) || c == ' ');
    parse(text, names).map_err(|error| {
        if is_wordy {
            names.find(text).err().unwrap_or(error)
        } else {
            error
        }
    })
}

/// Splits `name=rest`.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_once('=')?;
    let name = name.trim();
    let bare = name
        .strip_prefix('`')
        .and_then(|name| name.strip_suffix('`'));
    let is_name = !name.is_empty()
        && !rest.starts_with('=')
        && (bare.is_some() || !name.contains(['(', '<', '>', '!', '`']));
    is_name.then(|| (bare.unwrap_or(name), rest))
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.' || !c.is_ascii() && !c.is_whitespace()
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: &'a Names,
    depth: usize,
    operators: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        let location = match self.rest.trim() {
            "" => "at its end".into(),
            rest => format!("at {}", quoted(rest)),
        };
        let remedy = if self.rest.trim().starts_with('~') {
            "give the target to -y and the features to -x"
        } else {
            BACKTICKS
        };
        Error::usage(
            format!(
                "cannot read {}: expected {what} {location}",
                quoted(self.text)
            ),
            remedy,
        )
    }

    /// Consumes `token` if it comes next, and tells whether it did.
    fn eat(&mut self, token: &str) -> bool {
        let is_word = token.starts_with(is_name_part);
        let after = self
            .rest
            .trim_start()
            .strip_prefix(token)
            .filter(|after| !(is_word && after.starts_with(is_name_part)));
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// Parses an expression whose operators all bind at least as tightly as `min_precedence`.
    fn expression(&mut self, min_precedence: u8) -> Result<Expr> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(Error::usage(
                format!(
                    "{} is nested deeper than the limit of {}",
                    quoted(self.text),
                    limits::NESTING
                ),
                "simplify it",
            ));
        }
        let mut left = self.operand()?;
        let mut follows_comparison = false;
        while let Some(operator) = self.operator(min_precedence)? {
            let is_comparison = operator.precedence() == Operator::COMPARISON_PRECEDENCE;
            if std::mem::replace(&mut follows_comparison, is_comparison) && is_comparison {
                return Err(Error::usage(
                    format!("{} chains two comparisons", quoted(self.text)),
                    "join them with 'and', as in 1 < x and x < 2",
                ));
            }
            let right = self.expression(if operator == Operator::Power {
                Operator::SIGN_PRECEDENCE
            } else {
                operator.precedence() + 1
            })?;
            left = Expr::Binary(operator, left.into(), right.into());
        }
        self.depth -= 1;
        Ok(left)
    }

    /// Consumes the next operator, if it binds at least as tightly as `min_precedence`.
    fn operator(&mut self, min_precedence: u8) -> Result<Option<Operator>> {
        let before = self.rest;
        let next = Operator::SPELLED
            .into_iter()
            .find(|(symbol, _)| self.eat(symbol));
        let Some((_, operator)) =
            next.filter(|(_, operator)| operator.precedence() >= min_precedence)
        else {
            self.rest = before;
            return Ok(None);
        };
        self.operators += 1;
        if self.operators > limits::OPERATORS {
            return Err(Error::usage(
                format!(
                    "{} has more than the limit of {} operators",
                    quoted(self.text),
                    limits::OPERATORS
                ),
                "simplify it, or join features with commas",
            ));
        }
        Ok(Some(operator))
    }

    fn operand(&mut self) -> Result<Expr> {
        if self.eat("-") {
            return Ok(Expr::Unary(
                Function::Negate,
                self.expression(Operator::SIGN_PRECEDENCE)?.into(),
            ));
        }
        if self.eat("+") {
            return self.expression(Operator::SIGN_PRECEDENCE);
        }
        if self.eat("not") || self.eat("!") {
            return Ok(Expr::Unary(
                Function::Not,
                self.expression(Operator::NOT_PRECEDENCE)?.into(),
            ));
        }
        if self.eat("(") {
            let inner = self.expression(0)?;
            return if self.eat(")") {
                Ok(inner)
            } else {
                Err(self.expected("')'"))
            };
        }
        for quote in ["`", "'", "\""] {
            if self.eat(quote) {
                let (inner, rest) = self
                    .rest
                    .split_once(quote)
                    .ok_or_else(|| self.expected(&format!("a closing {quote}")))?;
                self.rest = rest;
                return Ok(if quote == "`" {
                    Expr::Name(inner.into())
                } else {
                    Expr::Text(inner.into())
                });
            }
        }
        self.number_or_word()
    }

    /// Parses a number, a name, or a call that begins with a name.
    fn number_or_word(&mut self) -> Result<Expr> {
        self.rest = self.rest.trim_start();
        if self
            .rest
            .starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && let Ok((value, length)) = fast_float2::parse_partial::<f64, _>(self.rest)
            && !self.rest[length..].starts_with(is_name_part)
        {
            self.rest = &self.rest[length..];
            return Ok(Expr::Number(value));
        }
        let (word, rest) = self.rest.split_at(
            self.rest
                .find(|c| !is_name_part(c))
                .unwrap_or(self.rest.len()),
        );
        if word.is_empty() {
            return Err(self.expected("a number, a name or '('"));
        }
        self.rest = rest;
        if self.eat("(") {
            return self.call(word);
        }
        let is_pi = word == "pi" && !self.names.all().iter().any(|name| name == "pi");
        Ok(if is_pi {
            Expr::Number(std::f64::consts::PI)
        } else {
            Expr::Name(word.into())
        })
    }

    fn call(&mut self, name: &'a str) -> Result<Expr> {
        require_known(name, self.names)?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("',' or ')'"));
            }
            arguments.push(self.expression(0)?);
        }
        match Function::NAMED
            .into_iter()
            .find(|&(named, _)| named == name)
        {
            None => Ok(Expr::Call(name.into(), arguments)),
            Some((_, function)) if arguments.len() == 1 => {
                Ok(Expr::Unary(function, arguments.remove(0).into()))
            }
            Some(_) => Err(Error::usage(
                format!(
                    "{name}() in {} takes one argument, not {}",
                    quoted(self.text),
                    arguments.len()
                ),
                format!("write it as {name}(x)"),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(columns: &[&str]) -> Names {
        Names::new(columns.iter().map(|&name| name.into()).collect())
    }

    fn value(text: &str) -> f64 {
        parse(text, &names(&[])).unwrap().constant().unwrap()
    }

    #[track_caller]
    fn assert_refused(text: &str, words: &str) {
        let error = parse(text, &names(&[])).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }

    #[test]
    fn operators_bind_as_in_mathematics() {
        assert_eq!(value("1 + 2 * 3"), 7.0);
        assert_eq!(value("8 - 4 - 2"), 2.0);
        assert_eq!(value("-2^2"), -4.0);
        assert_eq!(value("2^3^2"), 512.0);
        assert_eq!(value("2**-1"), 0.5);
    }

    #[test]
    fn comparisons_bind_before_not_and_or() {
        assert_eq!(value("not 1 > 2"), 1.0);
        assert_eq!(value("1 or 1 and 0"), 1.0);
        assert_eq!(value("1 < 2 and 2 <= 1"), 0.0);
    }

    #[test]
    fn a_name_may_begin_like_a_keyword_or_a_number() {
        let expr = parse("notes + order + 2nd + `a b`", &names(&[])).unwrap();
        assert_eq!(expr.names(), ["notes", "order", "2nd", "a b"]);
    }

    #[test]
    fn a_column_hides_the_constant_and_the_operators_in_its_name() {
        assert_eq!(value("pi"), std::f64::consts::PI);
        let columns = names(&["pi", "a-b"]);
        assert_eq!(parse("pi", &columns).unwrap(), Expr::Name("pi".into()));
        assert_eq!(
            parse_item("a-b", &columns).unwrap(),
            Expr::Name("a-b".into())
        );
    }

    #[test]
    fn a_fault_is_named() {
        assert_refused("1 < x < 2", "chains two comparisons");
        assert_refused("(x", "expected ')' at its end");
        assert_refused("log(x, 2)", "takes one argument, not 2");
        assert_refused(&"(".repeat(limits::NESTING + 1), "nested deeper");
    }

    #[test]
    fn a_comparison_is_not_a_named_item() {
        assert_eq!(split_name("ratio=a/b"), Some(("ratio", "a/b")));
        assert_eq!(split_name("a==b"), None);
        assert_eq!(split_name("a<=b"), None);
    }
}

//! Defines the tree of an expression, and the meaning of its operators and per-row functions.

use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Number(f64),
    Text(String),
    Name(String),
    Unary(Function, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// This is any other call, such as `mean`, `poly` or `normal`. Its meaning depends on the option that holds it.
    Call(String, Vec<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Function {
    Negate,
    Not,
    Log,
    Exp,
    Sqrt,
    Abs,
    Sin,
    Cos,
}

impl Function {
    pub const NAMED: [(&str, Self); 6] = [
        ("log", Self::Log),
        ("exp", Self::Exp),
        ("sqrt", Self::Sqrt),
        ("abs", Self::Abs),
        ("sin", Self::Sin),
        ("cos", Self::Cos),
    ];

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Negate => -value,
            Self::Not if value.is_nan() => value,
            Self::Not => f64::from(value == 0.0),
            Self::Log => value.ln(),
            Self::Exp => value.exp(),
            Self::Sqrt => value.sqrt(),
            Self::Abs => value.abs(),
            Self::Sin => value.sin(),
            Self::Cos => value.cos(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// This is the interaction `a:b` of a formula.
    Interact,
    Power,
}

impl Operator {
    /// An operator's usual spelling comes first, and no spelling stands ahead of a longer one that it begins.
    pub const SPELLED: [(&str, Self); 20] = [
        ("or", Self::Or),
        ("||", Self::Or),
        ("|", Self::Or),
        ("and", Self::And),
        ("&&", Self::And),
        ("&", Self::And),
        ("==", Self::Equal),
        ("=", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("<", Self::Less),
        (">", Self::Greater),
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("^", Self::Power),
        ("**", Self::Power),
        ("*", Self::Multiply),
        ("/", Self::Divide),
        (":", Self::Interact),
    ];
    pub const NOT_PRECEDENCE: u8 = 3;
    pub const COMPARISON_PRECEDENCE: u8 = 4;
    pub const SIGN_PRECEDENCE: u8 = 8;

    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Equal
            | Self::Unequal
            | Self::AtMost
            | Self::AtLeast
            | Self::Less
            | Self::Greater => Self::COMPARISON_PRECEDENCE,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide => 6,
            Self::Interact => 7,
            Self::Power => 9,
        }
    }

    /// A missing operand gives a missing result, unless the other settles an `and` or an `or`.
    #[inline]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let is_true = |value: f64| value.abs() > 0.0;
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply | Self::Interact => a * b,
            Self::Divide => a / b,
            Self::Or if is_true(a) || is_true(b) => 1.0,
            Self::And if a == 0.0 || b == 0.0 => 0.0,
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Or => 0.0,
            Self::And => 1.0,
            Self::Equal => f64::from(a == b),
            Self::Unequal => f64::from(a != b),
            Self::AtMost => f64::from(a <= b),
            Self::AtLeast => f64::from(a >= b),
            Self::Less => f64::from(a < b),
            Self::Greater => f64::from(a > b),
            Self::Power if b == 2.0 => a * a,
            Self::Power => a.powf(b),
        }
    }
}

impl Expr {
    /// Calls `visit` on this expression and on all inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Unary(_, inner) => inner.walk(visit),
            Self::Binary(_, left, right) => {
                left.walk(visit);
                right.walk(visit);
            }
            Self::Call(_, arguments) => {
                for argument in arguments {
                    argument.walk(visit);
                }
            }
            Self::Number(_) | Self::Text(_) | Self::Name(_) => {}
        }
    }

    /// Returns the names that the expression uses, each once.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.walk(&mut |expr| match expr {
            Self::Name(name) if !names.contains(&name.as_str()) => names.push(name.as_str()),
            _ => {}
        });
        names
    }

    /// Returns the value of an expression that is made of numbers alone.
    pub fn constant(&self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Unary(function, inner) => Some(function.apply(inner.constant()?)),
            Self::Binary(operator, left, right) => {
                Some(operator.apply(left.constant()?, right.constant()?))
            }
            _ => None,
        }
    }

    /// Writes the expression, in parentheses if it binds less tightly than `min_precedence`.
    fn write(&self, out: &mut fmt::Formatter, min_precedence: u8) -> fmt::Result {
        let precedence = match self {
            Self::Binary(operator, ..) => operator.precedence(),
            Self::Unary(Function::Not, _) => Operator::NOT_PRECEDENCE,
            Self::Unary(Function::Negate, _) => Operator::SIGN_PRECEDENCE,
            _ => u8::MAX,
        };
        if precedence < min_precedence {
            return write!(out, "({self})");
        }
        match self {
            Self::Number(std::f64::consts::PI) => out.write_str("pi"),
            Self::Number(value) => write!(out, "{value}"),
            Self::Text(text) => write!(out, "'{text}'"),
            Self::Name(name) => write!(out, "{name}"),
            Self::Unary(function, inner) => {
                match Function::NAMED.iter().find(|(_, named)| named == function) {
                    Some((name, _)) => write!(out, "{name}({inner})"),
                    None => {
                        let is_not = *function == Function::Not;
                        out.write_str(if is_not { "not " } else { "-" })?;
                        inner.write(out, precedence)
                    }
                }
            }
            Self::Binary(operator, left, right) => {
                let symbol = Operator::SPELLED
                    .iter()
                    .find(|(_, spelled)| spelled == operator)
                    .map_or("", |(symbol, _)| symbol);
                let space = if precedence < Operator::NOT_PRECEDENCE {
                    " "
                } else {
                    ""
                };
                left.write(out, precedence + u8::from(*operator == Operator::Power))?;
                write!(out, "{space}{symbol}{space}")?;
                right.write(out, precedence + 1)
            }
            Self::Call(name, arguments) => {
                let arguments: Vec<String> = arguments.iter().map(Self::to_string).collect();
                write!(out, "{name}({})", arguments.join(","))
            }
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write(out, 0)
    }
}

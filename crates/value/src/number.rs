//! Numbers: binary floating point with a precision of its own in each value.
//!
//! A number has 512 bits when it comes from text, 64 from an integer and 53 from a double. A result has the
//! greater precision of its operands. The precision decides how many digits are printed, so it must be kept.

mod decimal;
mod float;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

pub use decimal::Notation;
use float::Float;

/// Apart from zero and the infinities, a magnitude lies between 2 to the minus this and 2 to the plus this,
/// which is about `1e100000`.
const MAX_BINARY_EXPONENT: i64 = 333_000;
/// The longest text, in bytes, that is read as a number.
pub const MAX_NUMBER_LENGTH: usize = 200_000;

const TEXT_PRECISION: u32 = 512;
const INTEGER_PRECISION: u32 = 64;
const DOUBLE_PRECISION: u32 = 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("the text is not a number")]
    Syntax,
    #[error("the number is outside the supported range, which is about 1e-100000 to 1e100000 in magnitude")]
    OutOfRange,
    #[error("the result is undefined, as that of zero divided by zero or of infinity minus infinity is")]
    Undefined,
}

#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// An integer whose bits all fit in its precision.
    Small(i64, u32),
    Big(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

impl Number {
    pub const ZERO: Number = Number(Repr::Small(0, INTEGER_PRECISION));
    pub const INFINITY: Number = Number(Repr::Infinite { negative: false });
    pub const NEG_INFINITY: Number = Number(Repr::Infinite { negative: true });

    /// Reads decimal text with an optional sign, fraction and exponent, or `Inf`.
    pub fn parse(text: &str) -> Result<Number, NumberError> {
        match text.parse::<i64>() {
            Ok(value) if value != 0 || !text.starts_with('-') => return Ok(Number(Repr::Small(value, TEXT_PRECISION))),
            _ if text.len() > MAX_NUMBER_LENGTH => return Err(NumberError::OutOfRange),
            _ => {}
        }
        let negative = text.starts_with('-');
        match text.strip_prefix(['-', '+']).unwrap_or(text) {
            "Inf" | "inf" => Ok(Number(Repr::Infinite { negative })),
            unsigned => Number::checked(decimal::parse(negative, unsigned, TEXT_PRECISION)?),
        }
    }

    /// `None` for NaN.
    pub fn from_f64(value: f64) -> Option<Number> {
        let negative = value.is_sign_negative();
        if !value.is_finite() {
            return value.is_infinite().then_some(Number(Repr::Infinite { negative }));
        }
        let (fraction, biased) = (value.to_bits() & ((1 << 52) - 1), (value.to_bits() >> 52 & 0x7ff) as i64);
        let (mantissa, exponent) = if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) };
        Some(Number::finite(Float::new(negative, mantissa.into(), exponent, DOUBLE_PRECISION)))
    }

    /// Exact: the precision is 64 bits, or as many as the integer has.
    pub fn from_bigint(value: IBig) -> Result<Number, NumberError> {
        let (negative, magnitude) = (value < IBig::ZERO, value.unsigned_abs());
        let bits = u32::try_from(magnitude.bit_len()).map_err(|_| NumberError::OutOfRange)?;
        Number::checked(Float::new(negative, magnitude, 0, bits.max(INTEGER_PRECISION)))
    }

    fn finite(float: Float) -> Number {
        let small = float.to_i64().filter(|_| float.magnitude() <= float.precision.into() && !float.is_negative_zero());
        Number(small.map_or_else(|| Repr::Big(Arc::new(float.clone())), |value| Repr::Small(value, float.precision)))
    }

    fn checked(float: Float) -> Result<Number, NumberError> {
        if float.magnitude().abs() > MAX_BINARY_EXPONENT {
            return Err(NumberError::OutOfRange);
        }
        Ok(Number::finite(float))
    }

    /// `None` for an infinity.
    fn float(&self) -> Option<Cow<'_, Float>> {
        match &self.0 {
            Repr::Small(value, precision) => {
                Some(Cow::Owned(Float::new(*value < 0, value.unsigned_abs().into(), 0, *precision)))
            }
            Repr::Big(float) => Some(Cow::Borrowed(float)),
            Repr::Infinite { .. } => None,
        }
    }

    /// In bits.
    pub fn precision(&self) -> u32 {
        match &self.0 {
            Repr::Small(_, precision) => *precision,
            Repr::Big(float) => float.precision,
            Repr::Infinite { .. } => DOUBLE_PRECISION,
        }
    }

    /// The nearest number with this many bits.
    #[must_use]
    pub fn with_precision(&self, precision: u32) -> Number {
        self.float().map_or_else(|| self.clone(), |float| Number::finite(float.rounded(precision.max(1))))
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_zero(&self) -> bool {
        self.as_i64() == Some(0)
    }

    /// Whether the number is less than zero.
    pub fn is_negative(&self) -> bool {
        self.is_sign_negative() && !self.is_zero()
    }

    /// Whether the number has a minus sign, as `-0` does too.
    pub fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(value, _) => *value < 0,
            Repr::Big(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small(..) => true,
            Repr::Big(float) => float.is_integer(),
            Repr::Infinite { .. } => false,
        }
    }

    /// A whole number that fits.
    pub fn as_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small(value, _) => Some(*value),
            Repr::Big(float) => float.to_i64(),
            Repr::Infinite { .. } => None,
        }
    }

    /// The whole part, rounded toward zero. `None` for an infinity.
    pub fn to_bigint(&self) -> Option<IBig> {
        self.float().map(|float| float.truncate())
    }

    /// The nearest double; an infinity if the number is too large for one.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small(value, _) => *value as f64,
            Repr::Big(float) => float.to_f64(),
            Repr::Infinite { negative: false } => f64::INFINITY,
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
        }
    }

    /// The double that is exactly this number.
    pub fn as_f64(&self) -> Option<f64> {
        Some(self.to_f64()).filter(|double| Number::from_f64(*double).is_some_and(|back| back.compare(self).is_eq()))
    }

    /// The order of the exact values. `==` is laxer: it also holds for fractions that print the same.
    pub fn compare(&self, other: &Number) -> Ordering {
        if let (Repr::Small(a, _), Repr::Small(b, _)) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        let side = |number: &Number| i8::from(number.is_infinite()) * if number.is_sign_negative() { -1 } else { 1 };
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => side(self).cmp(&side(other)),
        }
    }

    /// With `digits` after the point (significant ones for [`Notation::General`]), or else with the fewest that
    /// tell the number from its neighbours.
    pub fn format(&self, notation: Notation, digits: Option<usize>) -> String {
        match self.float() {
            Some(float) => decimal::format(&float, notation, digits),
            None => if self.is_sign_negative() { "-Inf" } else { "+Inf" }.to_owned(),
        }
    }
}

/// Arithmetic.
impl Number {
    #[must_use]
    pub fn neg(&self) -> Number {
        match (&self.0, self.float()) {
            (Repr::Small(value, precision), _) if !matches!(*value, 0 | i64::MIN) => {
                Number(Repr::Small(-value, *precision))
            }
            (_, Some(float)) => Number::finite(float.negated()),
            (_, None) => Number(Repr::Infinite { negative: !self.is_sign_negative() }),
        }
    }

    #[must_use]
    pub fn abs(&self) -> Number {
        if self.is_sign_negative() { self.neg() } else { self.clone() }
    }

    /// The result of `operation` if both operands are small and it stays so.
    fn small(&self, other: &Number, operation: impl FnOnce(i64, i64) -> Option<i64>) -> Option<Number> {
        let (Repr::Small(a, p), Repr::Small(b, q)) = (&self.0, &other.0) else { return None };
        let (value, precision) = (operation(*a, *b)?, *p.max(q));
        (precision >= INTEGER_PRECISION).then_some(Number(Repr::Small(value, precision)))
    }

    pub fn add(&self, other: &Number) -> Result<Number, NumberError> {
        if let Some(sum) = self.small(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => Number::checked(a.add(&b, a.precision.max(b.precision))),
            (None, None) if self != other => Err(NumberError::Undefined),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub fn sub(&self, other: &Number) -> Result<Number, NumberError> {
        self.small(other, i64::checked_sub).map_or_else(|| self.add(&other.neg()), Ok)
    }

    /// A product gains precision where it needs it, up to 512 bits.
    pub fn mul(&self, other: &Number) -> Result<Number, NumberError> {
        let negative = self.is_sign_negative() != other.is_sign_negative();
        if let Some(product) = self.small(other, |a, b| a.checked_mul(b).filter(|product| *product != 0 || !negative)) {
            return Ok(product);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => {
                let product = a.mul(&b, TEXT_PRECISION);
                Number::checked(product.rounded(a.precision.max(b.precision).max(product.significant_bits())))
            }
            _ if self.is_zero() || other.is_zero() => Err(NumberError::Undefined),
            _ => Ok(Number(Repr::Infinite { negative })),
        }
    }

    /// Anything but zero, divided by zero, is an infinity.
    pub fn div(&self, other: &Number) -> Result<Number, NumberError> {
        if let Some(quotient) = self.small(other, |a, b| a.checked_div(b).filter(|_| a != 0 && a % b == 0)) {
            return Ok(quotient);
        }
        let negative = self.is_sign_negative() != other.is_sign_negative();
        let precision = self.precision().max(other.precision());
        match (self.float(), other.float()) {
            (None, None) => Err(NumberError::Undefined),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::Undefined),
            (Some(_), None) => Ok(Number::finite(Float::new(negative, UBig::ZERO, 0, precision))),
            (Some(a), Some(b)) if !other.is_zero() => Number::checked(a.div(&b, precision)),
            _ => Ok(Number(Repr::Infinite { negative })),
        }
    }

    /// Has the sign and precision of `self`. The remainder of a division by zero is `self`.
    pub fn rem(&self, other: &Number) -> Result<Number, NumberError> {
        if other.is_zero() {
            return Ok(self.clone());
        }
        if let Some(remainder) = self.small(other, i64::checked_rem).and_then(|remainder| remainder.as_i64()) {
            return Ok(Number(Repr::Small(remainder, self.precision())));
        }
        let (Some(a), Some(b)) = (self.float(), other.float()) else { return Err(NumberError::Undefined) };
        let whole = a.div(&b, a.precision.max(b.precision)).truncate();
        let whole = Float::new(whole < IBig::ZERO, whole.unsigned_abs(), 0, a.precision);
        Number::checked(a.add(&b.mul(&whole, a.precision).negated(), a.precision))
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number(Repr::Small(value, INTEGER_PRECISION))
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Number {
        let big = |_| Number::finite(Float::new(false, value.into(), 0, INTEGER_PRECISION));
        i64::try_from(value).map_or_else(big, Number::from)
    }
}

impl From<usize> for Number {
    fn from(value: usize) -> Number {
        Number::from(value as u64)
    }
}

impl From<i32> for Number {
    fn from(value: i32) -> Number {
        Number::from(i64::from(value))
    }
}

/// Fractions of different precisions are equal if they print the same, so a provider's `0.1` equals a
/// configuration's.
impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        match (&self.0, &other.0) {
            (Repr::Big(a), Repr::Big(b)) if a.precision != b.precision && !a.is_integer() && !b.is_integer() => {
                self.to_string() == other.to_string()
            }
            _ => self.compare(other).is_eq(),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(if self == other { Ordering::Equal } else { self.compare(other) })
    }
}

/// The shortest decimal text without an exponent that reads back as this number.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small(value, _) => write!(f, "{value}"),
            _ => f.write_str(&self.format(Notation::Fixed, None)),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

//! Turns decoded Arrow arrays into numbers, or into the text that a CSV file would hold.

use std::fmt::Display;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use polars_arrow::array::{
    Array, BinaryViewArray, BooleanArray, PrimitiveArray, Utf8ViewArray, get_display,
};
use polars_arrow::datatypes::{ArrowDataType as Type, TimeUnit};
use polars_arrow::types::NativeType;
use polars_utils::float16::pf16;

use crate::input::columnar::SpelledCells;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const HOURS_PER_DAY: i64 = 24;

type NumberCopier = fn(&dyn Array, &mut [f64]);

/// Returns the function that copies an array of this type into numbers, or `None` if the type is not numeric.
pub fn number_copier(dtype: &Type) -> Option<NumberCopier> {
    Some(match dtype {
        Type::Int8 => |array, out| copy::<i8>(array, out, f64::from),
        Type::Int16 => |array, out| copy::<i16>(array, out, f64::from),
        Type::Int32 => |array, out| copy::<i32>(array, out, f64::from),
        Type::Int64 | Type::Duration(_) => |array, out| copy(array, out, |n: i64| n as f64),
        Type::Int128 => |array, out| copy(array, out, |n: i128| n as f64),
        Type::UInt8 => |array, out| copy::<u8>(array, out, f64::from),
        Type::UInt16 => |array, out| copy::<u16>(array, out, f64::from),
        Type::UInt32 => |array, out| copy::<u32>(array, out, f64::from),
        Type::UInt64 => |array, out| copy(array, out, |n: u64| n as f64),
        Type::UInt128 => |array, out| copy(array, out, |n: u128| n as f64),
        Type::Float16 => |array, out| copy::<pf16>(array, out, f64::from),
        Type::Float32 => |array, out| copy(array, out, as_typed),
        Type::Float64 => |array, out| copy::<f64>(array, out, f64::from),
        Type::Decimal(..) => copy_decimals,
        _ => return None,
    })
}

/// Widens a number to the short decimal that it stands for, if there is one. Otherwise 0.2 would exceed `0.2` in a
/// condition. Decimals of up to six digits are all found.
fn as_typed(value: f32) -> f64 {
    /// These powers of ten are exact.
    const POWERS: [f64; 23] = {
        let (mut powers, mut index) = ([1.0; 23], 1);
        while index < powers.len() {
            powers[index] = 10.0 * powers[index - 1];
            index += 1;
        }
        powers
    };
    // The scaled value stays below 2²³, where its rounding error is under a half.
    let bits_below_point = 149 - ((value.to_bits() >> 23) & 0xff) as i32;
    let places = (f64::from(bits_below_point) * std::f64::consts::LOG10_2) as usize;
    let scale = POWERS[places.min(POWERS.len() - 1)];
    let decimal = (f64::from(value) * scale).round() / scale;
    if decimal as f32 == value {
        decimal
    } else {
        value.into()
    }
}

fn downcast<A: Array>(array: &dyn Array) -> &A {
    let typed = array.as_any().downcast_ref();
    typed.expect("an array is of the kind that its type names")
}

fn copy<T: NativeType>(array: &dyn Array, out: &mut [f64], convert: impl Fn(T) -> f64) {
    let array: &PrimitiveArray<T> = downcast(array);
    for (number, &value) in out.iter_mut().zip(array.values().iter()) {
        *number = convert(value);
    }
    if let Some(validity) = array.validity().filter(|_| array.null_count() > 0) {
        for (number, is_present) in out.iter_mut().zip(validity) {
            if !is_present {
                *number = f64::NAN;
            }
        }
    }
}

fn copy_decimals(array: &dyn Array, out: &mut [f64]) {
    /// Whole numbers below this are exact in floating point, so that their quotient is rounded only once.
    const EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
    let &Type::Decimal(_, scale) = array.dtype() else {
        unreachable!("only decimals have a scale");
    };
    let divisor = 10_u128.saturating_pow(scale as u32);
    copy(array, out, |digits: i128| {
        if digits.unsigned_abs().max(divisor) < EXACT {
            digits as f64 / divisor as f64
        } else {
            fast_float2::parse(format!("{digits}e-{scale}")).unwrap_or(f64::NAN)
        }
    });
}

/// Adds the array's cells to `cells`. A null is an empty cell, and dates and times follow ISO 8601.
pub fn spell(array: &dyn Array, cells: &mut SpelledCells) {
    match array.dtype() {
        Type::Utf8View => push_all(downcast::<Utf8ViewArray>(array).iter(), cells),
        Type::BinaryView => {
            let bytes = downcast::<BinaryViewArray>(array).iter();
            push_all(bytes.map(|cell| cell.map(String::from_utf8_lossy)), cells);
        }
        Type::Boolean => push_all(downcast::<BooleanArray>(array).iter(), cells),
        Type::Int64 | Type::Duration(_) => push_each(array, cells, |n: i64| n),
        Type::Float16 => push_each::<pf16, _>(array, cells, f32::from),
        Type::Float32 => push_each(array, cells, |value: f32| value),
        Type::Float64 => push_each(array, cells, |value: f64| value),
        &Type::Decimal(_, scale) => push_each(array, cells, |digits| decimal(digits, scale)),
        Type::Date32 => push_each(array, cells, |days: i32| {
            date(SignedDuration::from_hours(HOURS_PER_DAY * i64::from(days)))
        }),
        Type::Date64 => push_each(array, cells, |ms| date(SignedDuration::from_millis(ms))),
        Type::Timestamp(unit, zone) => {
            // An instant with a time zone is stored in UTC.
            let suffix = if zone.is_some() { "Z" } else { "" };
            push_each(array, cells, |count| {
                let time = EPOCH.saturating_add(duration(count, *unit));
                format!("{time}{suffix}")
            });
        }
        &Type::Time32(unit) => push_each(array, cells, |count: i32| clock(count.into(), unit)),
        &Type::Time64(unit) => push_each(array, cells, |count| clock(count, unit)),
        _ => {
            let display = get_display::<String>(array, "");
            let mut cell = String::new();
            for row in 0..array.len() {
                cell.clear();
                display(&mut cell, row).expect("a string takes any text");
                cells.push(&cell);
            }
        }
    }
}

fn push_all(values: impl Iterator<Item = Option<impl Display>>, cells: &mut SpelledCells) {
    for value in values {
        match value {
            Some(value) => cells.push(value),
            None => cells.push(""),
        }
    }
}

fn push_each<T: NativeType, D: Display>(
    array: &dyn Array,
    cells: &mut SpelledCells,
    spell: impl Fn(T) -> D,
) {
    let values = downcast::<PrimitiveArray<T>>(array).iter();
    push_all(values.map(|value| value.copied().map(&spell)), cells);
}

fn duration(count: i64, unit: TimeUnit) -> SignedDuration {
    match unit {
        TimeUnit::Second => SignedDuration::from_secs(count),
        TimeUnit::Millisecond => SignedDuration::from_millis(count),
        TimeUnit::Microsecond => SignedDuration::from_micros(count),
        TimeUnit::Nanosecond => SignedDuration::from_nanos(count),
    }
}

fn date(since_1970: SignedDuration) -> impl Display {
    EPOCH.saturating_add(since_1970).date()
}

fn clock(count: i64, unit: TimeUnit) -> Time {
    Time::midnight().wrapping_add(duration(count, unit))
}

/// Spells `digits` with the last `scale` of them after the decimal point.
fn decimal(digits: i128, scale: usize) -> String {
    let sign = if digits < 0 { "-" } else { "" };
    let padded = format!("{:01$}", digits.unsigned_abs(), scale + 1);
    let (whole, fraction) = padded.split_at(padded.len() - scale);
    let point = if scale > 0 { "." } else { "" };
    format!("{sign}{whole}{point}{fraction}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn single_precision_gives_back_the_decimal_that_was_typed() {
        for digits in (1..1_000_000).step_by(997) {
            for exponent in -15..1 {
                let text = format!("-{digits}e{exponent}");
                assert_eq!(Ok(super::as_typed(text.parse().unwrap())), text.parse());
            }
        }
        assert_eq!(super::as_typed(f32::MAX), f64::from(f32::MAX));
    }

    #[test]
    fn decimals_keep_their_sign_and_their_zeros() {
        assert_eq!(super::decimal(-5, 2), "-0.05");
        assert_eq!(super::decimal(12_340, 2), "123.40");
        assert_eq!(super::decimal(7, 0), "7");
    }
}

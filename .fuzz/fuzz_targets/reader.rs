//! Any bytes give a table whose columns and raw rows agree in height, or an error.
#![no_main]

use resamp::diagnostics::Diagnostics;
use resamp::input::{Frame, ReadOptions, Reading, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ReadOptions {
        no_header: bytes.len() % 7 == 0,
        skip_rows: (bytes.len() % 11 == 0).then_some(1),
        ..ReadOptions::default()
    };
    let Ok(source) = Source::from_bytes(bytes.to_vec(), &options, &mut Diagnostics::default())
    else {
        return;
    };
    let columns = 0..source.names.all().len().min(8);
    let Ok(mut frame) = Frame::read(
        source,
        &columns
            .clone()
            .map(|column| (column, Reading::Typed))
            .collect::<Vec<_>>(),
    ) else {
        return;
    };
    for column in columns {
        for values in [
            frame.numbers(column),
            frame.times(column),
            frame.dates(column),
        ]
        .into_iter()
        .flatten()
        {
            assert!(
                values.len() == frame.height() && values.iter().all(|value| !value.is_infinite())
            );
        }
    }
    let raw = frame
        .raw_rows()
        .expect("rows that were read can be indexed");
    (0..frame.rows_read()).for_each(|row| assert_eq!(raw.cells(row).count(), raw.names().len()));
});

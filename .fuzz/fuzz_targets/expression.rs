//! Any text, in any option that takes an expression, gives a value or an error.
#![no_main]

use resamp::analysis::population::Population;
use resamp::expr::{NamedColumns, evaluate, parse_item};
use resamp::features::Formula;
use resamp::input::Names;
use resamp::statistic::{Sheet, Statistic};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let names = Names::new(["x", "y", "a b"].map(String::from).into());
    let values = [[1.0, 2.0, 4.0], [0.0, -1e300, 1e300], [5.0; 3]]
        .map(|column| column.to_vec().into())
        .into();
    let mut columns = NamedColumns {
        names: &names,
        values,
        height: 3,
    };
    if let Ok(values) = parse_item(text, &names).and_then(|expr| evaluate(&expr, &mut columns)) {
        assert_eq!(values.len(), 3);
    }
    drop(Formula::default().terms(&[text.into()], &names));
    drop(
        Statistic::parse(text, &names)
            .and_then(|statistic| statistic.of(&Sheet::read([&statistic], &mut columns)?)),
    );
    drop(
        Population::parse(&["x=normal(0,1)".into(), text.into()], None)
            .map(|population| population.draw(2, 0).map(drop)),
    );
});

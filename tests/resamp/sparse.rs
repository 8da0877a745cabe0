//! Designs with many levels or zeros, and the paths that many samples follow together.

use rand::RngExt;

use crate::support::{assert_close, file, normal, numbers, stream, succeeds, table};

const ZIPS: usize = 160;

/// Each state has ten zips. The columns `z0`, `z1` and so on are the zips' indicators, and `d0`, `d1` and so on the same
/// with a shift that leaves no zero and changes no fit.
fn zips(rows: usize) -> String {
    let stream = &mut stream(7);
    let names = |prefix: &str| {
        (0..ZIPS)
            .map(|zip| format!(",{prefix}{zip:03}"))
            .collect::<String>()
    };
    file(
        &format!(
            "a,w,y,two,three,count,fold,state,zip{}{}",
            names("z"),
            names("d")
        ),
        rows,
        |row| {
            let (zip, a) = (row % ZIPS, normal(stream));
            let signal = 0.3 * a + 0.3 * (zip as f64).sin();
            let y = signal + normal(stream);
            // Every zip has both classes in every fold, so that none is separated.
            let two = if row < 4 * ZIPS {
                row / ZIPS / 2
            } else {
                usize::from(y > 0.0)
            };
            let three = ["a", "b", "c"][usize::from(y > -0.5) + usize::from(y > 0.5)];
            let cells = |shift: usize| {
                (0..ZIPS)
                    .map(|other| format!(",{}", shift + usize::from(other == zip)))
                    .collect::<String>()
            };
            let (weight, count) = (stream.random_range(1..4), (3.0 + y).abs().ceil());
            format!(
                "{a},{weight},{y},{two},{three},{count},{},s{:02},p{zip:03}{}{}",
                row / ZIPS % 2,
                zip / 10,
                cells(0),
                cells(1)
            )
        },
    )
}

fn columns(prefix: &str, first: usize) -> String {
    (first..ZIPS)
        .map(|zip| format!(",{prefix}{zip:03}"))
        .collect()
}

fn estimates(line: &str, data: &str) -> Vec<f64> {
    numbers(
        &table(&format!("{line} --independent"), "summary", data),
        "estimate",
    )
}

/// The dense solvers, which the reference cases check against R and scikit-learn, give the expected values.
#[test]
fn a_factor_equals_its_dense_indicators() {
    let data = zips(12 * ZIPS);
    for options in [
        "cv -y y --fold-column fold",
        "loocv -y y --weights w",
        "cv -y two --fold-column fold --metric logloss --weights w",
        "cv -y count -m poisson --fold-column fold",
    ] {
        let dense = estimates(&format!("{options} -x a{}", columns("d", 1)), &data);
        assert_close(
            &estimates(&format!("{options} -x a,zip"), &data),
            &dense,
            1e-8,
            options,
        );
    }
}

#[test]
fn sparse_paths_equal_dense_ones() {
    let data = zips(34 * ZIPS);
    for options in [
        "-y y -m lasso --lambda 0.03,0.01,0.001",
        "-y y -m lasso --l1-ratio 0.3 --lambda 0.02 --weights w --no-scale",
        "-y two -m lasso --lambda 0.01,0.009,0.0081,0.00729,0.002 --metric logloss",
        "-y three -m ridge --lambda 0.05 --metric logloss --weights w",
    ] {
        let line = |features: &str| format!("cv --fold-column fold {options} -x a{features}");
        let dense = estimates(&line(&columns("d", 0)), &data);
        for sparse in [",zip".to_owned(), columns("z", 0)] {
            assert_close(&estimates(&line(&sparse), &data), &dense, 1e-8, options);
        }
    }
}

/// As in R's `lm`, it is the later of two collinear columns that is left out.
#[test]
fn a_nested_factor_loses_its_later_columns() {
    let data = zips(6 * ZIPS);
    let coefficients = |features: &str| {
        numbers(
            &table(
                &format!("cv -y y --independent --fold-column fold -x {features}"),
                "coefficients",
                &data,
            ),
            "estimate",
        )
    };
    let dense = &columns("d", 1)[1..];
    for (sparse, dense) in [
        ("state,zip", format!("state,{dense}")),
        ("zip,state", format!("{dense},state")),
    ] {
        assert_close(
            &coefficients(sparse)[1..],
            &coefficients(&dense)[1..],
            1e-9,
            sparse,
        );
    }
    assert!(
        succeeds("cv -y y --independent -x zip,state", &data)
            .err
            .contains("'state=s01' is a combination")
    );
}

/// With least squares on one factor, a level that training lacks is predicted by the mean of the training rows.
#[test]
fn an_unseen_level_gets_the_mean_effect() {
    let data = file("y,zip,fold", 3 * ZIPS + 1, |row| match row {
        0 => "5,new,1".into(),
        _ => format!(
            "{},p{},{}",
            row % 7,
            row % ZIPS,
            usize::from(row > 2 * ZIPS)
        ),
    });
    let predictions = table(
        "cv -y y -x zip --fold-column fold --independent",
        "predictions",
        &data,
    );
    let unseen = predictions.iter().find(|row| row["line"] == 2).unwrap();
    let mean = (1..=2 * ZIPS).map(|row| (row % 7) as f64).sum::<f64>() / (2 * ZIPS) as f64;
    assert_close(
        &[unseen["predicted"].as_f64().unwrap()],
        &[mean],
        1e-10,
        "unseen",
    );
}

/// Weights of 1 turn the shared path off, so that each fold is fitted from the start.
#[test]
fn folds_that_share_a_path_equal_plain_refits() {
    let data = crate::support::csv(&crate::support::mixed(900, 8));
    for options in [
        "-y two -m lasso",
        "-y two -m ridge --no-scale",
        "-y three -m lasso --l1-ratio 0.5",
        "-y three -m ridge --lambda 1,0.001",
    ] {
        let line = format!("cv {options} -x a,b,tied,level --metric logloss");
        assert_close(
            &estimates(&line, &data),
            &estimates(&format!("{line} --weights 'I(1+0*a)'"), &data),
            1e-8,
            options,
        );
    }
}

/// A long list of λ is solved by conjugate gradients, and a short one by the exact active-set solver.
#[test]
fn a_wide_elastic_path_equals_its_single_fits() {
    let (stream, width) = (&mut stream(3), 60);
    let names: String = (0..width).map(|column| format!(",x{column}")).collect();
    let data = file(&format!("y{names}"), 40, |_| {
        let values: Vec<f64> = (0..width).map(|_| normal(stream)).collect();
        let cells: String = values.iter().map(|value| format!(",{value}")).collect();
        format!("{}{cells}", values[0] - values[1] + normal(stream))
    });
    let at = |lambdas: &str| {
        estimates(
            &format!("cv -y y -m lasso --l1-ratio 0.5 --lambda {lambdas}"),
            &data,
        )
    };
    let (strong, weak) = ("1,0.8,0.6,0.5,0.4,0.3", "0.2,0.15,0.1,0.08,0.06,0.05");
    let (whole, parts) = (
        at(&format!("{strong},{weak}")),
        [at(strong), at(weak)].concat(),
    );
    assert_close(&whole, &parts, 1e-8, "elastic net");
}

//! Files that could be read wrongly give the right result, or a message that names the cause.

use crate::support::{assert_close, fails, file, numbers, succeeds, table};

fn rows(header: &str) -> String {
    file(header, 12, |row| format!("{},{}.5", row * 5 % 12, row))
}

fn means(line: &str, data: &str) -> Vec<f64> {
    numbers(
        &table(&format!("bootstrap {line}"), "summary", data),
        "estimate",
    )
}

#[test]
fn further_header_rows_are_left_out_or_named() {
    assert_eq!(
        means("", &rows("a,b\nHow many?,How long?\nfirst,second")),
        [5.5, 6.0]
    );
    let deep = rows("a,b\nw,w\nx,x\ny,y\nz,z");
    fails("bootstrap", &deep, 1, &["--header-rows 5"]);
    assert_eq!(means("--header-rows 5", &deep), [5.5, 6.0]);
    fails(
        "bootstrap --stat mean(b)",
        rows("Site,North\na,b\nkg,m"),
        1,
        &["--skip-rows 1 --header-rows 2"],
    );
    fails(
        "bootstrap",
        rows("a,b\n2019,Total"),
        1,
        &["line 2", "--header-rows 2"],
    );
}

#[test]
fn a_first_row_with_a_word_among_its_numbers_is_no_header() {
    fails(
        "bootstrap",
        "g,x\na,absent\na,1\nb,2\nb,3\n",
        1,
        &["line 2", "'absent'"],
    );
    fails(
        "bootstrap",
        "name,x\nann,about 2\nbob,1\ncy,2\ndi,3\n",
        1,
        &["line 2", "--na 'about 2'"],
    );
    fails("bootstrap", "x\n<0.5\n1\n2\n3\n", 1, &["line 2", "'<0.5'"]);
}

#[test]
fn a_second_table_is_refused_with_its_line() {
    let first = rows("a,b");
    for (between, header, line) in [
        ("By year\n", "a,b", 14),
        ("\n", "c,d", 15),
        ("", "a,b", 14),
        ("By year,\n", "c,d", 14),
    ] {
        fails(
            "bootstrap",
            format!("{first}{between}{}", rows(header)),
            1,
            &["second table", &format!("line {line}")],
        );
    }
    // A header that is a number leaves its column looking clean.
    let by_year = file("town,2024", 12, |row| format!("t{row},{row}.5"));
    fails(
        "bootstrap --skip-rows 0",
        by_year.repeat(2),
        1,
        &["second table", "line 14"],
    );
    let wider = file("c,d,e", 30, |row| format!("{row},1,2"));
    fails(
        "bootstrap",
        format!("{first}\nMore\n{wider}"),
        1,
        &["second table"],
    );
    fails(
        "split -k 2",
        "g,h\na,b\nc,d\nAgain\ng,h\na,b\n",
        1,
        &["second table", "line 4"],
    );
}

#[test]
fn words_and_numbers_that_may_mean_missing_are_the_users_to_settle() {
    let pools = file("pool,y", 12, |row| {
        format!("{},{row}.5", ["NA", "Good", "Fair"][row % 3])
    });
    assert!(
        succeeds("cv -y y -k 2", &pools)
            .err
            .contains("--not-na 'NA'")
    );
    assert_eq!(
        means("--stat count() --by pool --not-na NA", &pools),
        [4.0; 3]
    );
    let ages = file("age", 12, |row| {
        if row < 2 {
            "999".into()
        } else {
            row.to_string()
        }
    });
    fails(
        "bootstrap",
        &ages,
        1,
        &["line 2", "--na 999", "--not-na 999"],
    );
    assert_eq!(means("--na 999", &ages), [6.5]);
    assert_eq!(means("--where age<999", &ages), [6.5]);
    assert_eq!(means("--stat sum(age) --not-na 999", &ages), [2063.0]);
}

#[test]
fn abbreviated_numbers_are_read_and_labels_are_not() {
    assert_eq!(
        means("--stat sum(x)", "x\n95.2K\n1.3M\n$2B\n7\n"),
        [2_001_395_207.0]
    );
    assert_eq!(
        table(
            "cv -y y -k 2",
            "coefficients",
            file("seat,y", 12, |row| format!(
                "{},{row}",
                ["1A", "1B", "2B"][row % 3]
            ))
        )
        .len(),
        3
    );
}

#[test]
fn aligned_columns_are_read_unless_a_cell_is_blank() {
    assert_eq!(
        means("", "   a     b  \n 1.5    20  \n 2.5     4\n"),
        [2.0, 12.0]
    );
    fails(
        "bootstrap",
        "   a     b\n 1.5    20\n         4\n 2.5     4\n",
        1,
        &["line 3", "blank"],
    );
    assert_eq!(means("", "Body weight\n5 kg\n7 kg\n"), [6.0]);
}

#[test]
fn a_date_format_is_obeyed_for_any_column_that_it_fits() {
    let data = "when,y\n31012024,1\n01022024,2\n02022024,3.5\n";
    assert_eq!(
        means(
            "--stat max(when)-min(when) --date-format %d%m%Y --independent",
            data
        ),
        [2.0]
    );
    fails("cv -y y --date-format %d%m%Y", data, 1, &["--time 'when'"]);
}

#[test]
fn echoed_cells_keep_their_files_dialect() {
    let german = "menge;preis\n101.007;1,5\n2.500;2,5\n";
    assert_eq!(
        succeeds("split -k 2", german)
            .out
            .lines()
            .nth(1)
            .unwrap()
            .rsplit_once(';')
            .unwrap()
            .0,
        "101.007;1,5"
    );
    let predicted = succeeds("cv forty.csv -y y --predict -", "x;note\n0,5;a\n").out;
    assert!(
        predicted.starts_with("x;note;predicted;lower;upper\n0,5;a;") && !predicted.contains('.'),
        "{predicted}"
    );
    let row = table("split -k 2", "rows", "a,a,b\n1,2,3\n4,5,6\n").remove(0);
    assert!(row["a"] == "1" && row["a_"] == "2", "{row}");
}

#[test]
fn dates_that_would_sort_wrongly_are_refused_until_their_format_is_given() {
    let monthly = |row: usize| (row % 12 + 1, 2019 + row / 12);
    let spellings: [(&str, &dyn Fn(usize) -> String); 4] = [
        ("%m.%Y", &|row| {
            format!("{:02}.{}", monthly(row).0, monthly(row).1)
        }),
        ("%m%Y", &|row| {
            format!("{:02}{}", monthly(row).0, monthly(row).1)
        }),
        ("%d%m%Y", &|row| {
            format!("01{:02}{}", monthly(row).0, monthly(row).1)
        }),
        ("%y/%m/%d", &|row| {
            format!("20/{:02}/{:02}", row / 3 + 1, row % 3 * 11 + 1)
        }),
    ];
    for (format, spell) in spellings {
        let data = file("t,x,y", 36, |row| {
            format!("{},{},{row}", spell(row), row * 5 % 7)
        });
        let line = "cv -y y -x x --time t -k 3";
        fails(line, &data, 1, &["--date-format", format]);
        // In the right order, the last value is always 1 too low.
        let summary = table(&format!("{line} --date-format {format}"), "summary", &data);
        assert_eq!(summary[0]["naive"], 1.0, "{format}");
    }
}

#[test]
fn a_total_in_the_first_row_is_refused() {
    let data = "name,v\nTotal,29\na,5\nb,6\nc,7\nd,3\ne,8\n";
    fails("bootstrap --stat mean(v)", data, 1, &["line 2", "'Total'"]);
    assert_eq!(means("--stat mean(v)", &data.replace("29", "1")), [5.0]);
}

#[test]
fn neighbouring_codes_for_missing_answers_are_refused_together() {
    let ages = file("age", 40, |row| {
        [999, 998, 20 + row, 30 + row][row % 4].to_string()
    });
    fails("bootstrap", &ages, 1, &["--na 999,998"]);
}

#[test]
fn a_file_to_predict_is_read_as_the_learning_file_was() {
    let folder = tempfile::tempdir().unwrap();
    let learning = folder.path().join("learning.csv");
    let row = |row: usize| {
        let land = ["NA", "DE", "FR"][row % 3];
        format!("15/01/{},{row}%,{row} kg,{land},{row}", 35 + row)
    };
    std::fs::write(&learning, file("date,rate,weight,land,y", 39, row)).unwrap();
    let line = |feature: &str| format!("predict '{}' - -y y -x {feature}", learning.display());
    // The target is the number of years since 1935, and its mean is 18 where the land is NA.
    for (feature, cell, expected) in [
        ("date", "15/01/40", 5.0),
        ("date", "02/01/40", 4.96),
        ("weight", "7", 7.0),
        ("rate", "7%", 7.0),
        ("land", "NA", 18.0),
    ] {
        let predictions = table(&line(feature), "new", format!("{feature},k\n{cell},1\n"));
        assert_close(&numbers(&predictions, "predicted"), &[expected], 1e-2, cell);
    }
    for (feature, cell, unit) in [("weight", "7000 g", "'kg'"), ("rate", "0.07", "'%'")] {
        let line = line(feature) + " -q";
        fails(
            &line,
            format!("{feature},k\n{cell},1\n"),
            1,
            &[unit, "learning file"],
        );
    }
}

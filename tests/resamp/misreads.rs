//! Files that could be read wrongly give the right result, or a message that names the cause.

use crate::support::{fails, file, numbers, succeeds, table};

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

//! This module draws a figure as self-contained SVG. The legend is in the margin, so it covers no
//! data.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::scale::{MOST_ROWS, ROW_LABEL_WIDTH, Scale};
use super::{Colour, Figure, Layer, Mark, Panel};
use crate::diagnostics::{printable, shortened};

/// Plotters rounds coordinates to whole units, so it is given this many units to a pixel.
const FINE: i32 = 4;
/// This is Okabe and Ito's palette, without its yellow.
const SERIES: [(u8, u8, u8); 6] = [
    (0, 114, 178),
    (213, 94, 0),
    (0, 158, 115),
    (204, 121, 167),
    (230, 159, 0),
    (86, 180, 233),
];
/// The ramp interpolates between these colours. They follow viridis, with a lighter start that shows on a dark page.
const RAMP: [(u8, u8, u8); 5] = [
    (118, 42, 131),
    (59, 82, 139),
    (33, 145, 140),
    (94, 201, 98),
    (210, 205, 30),
];
const LEGEND_ENTRIES: usize = 16;
/// A vertical axis of numbers needs this many pixels for its labels.
const LABEL_ROOM: i32 = 66;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Pixel = (i32, i32);

pub fn render(figure: &Figure) -> String {
    let across = if figure.panels.len() == 4 {
        2
    } else {
        figure.panels.len().clamp(1, 3)
    };
    let down = figure.panels.len().div_ceil(across).max(1);
    let (panel_width, panel_height) = panel_size(figure);
    let legend = legend_layers(figure);
    let margin = legend
        .iter()
        .map(|layer| 52 + 7 * fitted(&layer.label, 40).width() as i32)
        .max()
        .unwrap_or(10);
    let (width, height) = (
        across as i32 * panel_width + margin,
        down as i32 * panel_height + 40,
    );
    let mut svg = String::new();
    let draw = |root: Area| -> Drawn {
        root.fill(&WHITE)?;
        root.draw_text(
            &fitted(&figure.title, (width as usize - 30) / 9),
            &font(16).pos(Pos::new(HPos::Left, VPos::Center)),
            (16 * FINE, 22 * FINE),
        )?;
        let (panels, key) = root
            .margin(40 * FINE, 0, 0, 0)
            .split_horizontally((width - margin) * FINE);
        for (area, panel) in panels
            .split_evenly((down, across))
            .iter()
            .zip(&figure.panels)
        {
            draw_panel(
                area,
                panel,
                if figure.shares_y {
                    &figure.panels
                } else {
                    std::slice::from_ref(panel)
                },
            )?;
        }
        draw_legend(&key, &legend)?;
        root.present()
    };
    draw(
        SVGBackend::with_string(&mut svg, ((width * FINE) as u32, (height * FINE) as u32))
            .into_drawing_area(),
    )
    .expect("drawing to a string cannot fail");
    svg.replacen(
        &format!(r#"width="{}" height="{}""#, width * FINE, height * FINE),
        &format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#),
        1,
    )
}

/// Returns the pixels that every panel gets. Rows of categories need room for their number and their names.
fn panel_size(figure: &Figure) -> (i32, i32) {
    let (width, height) = if figure.panels.len() > 1 {
        (380, 310)
    } else {
        (580, 400)
    };
    let height_of = |panel: &Panel| match panel.y.categories.len().min(MOST_ROWS) as i32 {
        0 => height,
        rows => 100 + 22 * rows,
    };
    let widest = figure
        .panels
        .iter()
        .map(label_room)
        .max()
        .unwrap_or(LABEL_ROOM);
    (
        width + (widest - LABEL_ROOM) / 2,
        figure.panels.iter().map(height_of).max().unwrap_or(height),
    )
}

/// Returns the pixels to the left of a panel, for the labels of its vertical axis.
fn label_room(panel: &Panel) -> i32 {
    let widths = panel
        .y
        .categories
        .iter()
        .map(|name| fitted(name, ROW_LABEL_WIDTH).width() as i32);
    let for_title = if panel.y.label.is_empty() { 12 } else { 32 };
    LABEL_ROOM.max(for_title + 13 * widths.max().unwrap_or(0) / 2)
}

/// Picks one layer for each distinct label, with the layers that have no points last.
fn legend_layers(figure: &Figure) -> Vec<&Layer> {
    let mut legend: Vec<&Layer> = Vec::new();
    let mut layers: Vec<&Layer> = figure
        .panels
        .iter()
        .flat_map(|panel| &panel.layers)
        .collect();
    layers.sort_by_key(|layer| layer.points.is_empty());
    for layer in layers {
        if !layer.label.is_empty()
            && legend.len() < LEGEND_ENTRIES
            && legend.iter().all(|known| known.label != layer.label)
        {
            legend.push(layer);
        }
    }
    legend
}

fn fitted(text: &str, most: usize) -> String {
    printable(&shortened(text, most)).into_owned()
}

fn font(pixels: i32) -> TextStyle<'static> {
    // Plotters divides font sizes by 1.24 when it writes SVG.
    ("sans-serif", f64::from(pixels * FINE) * 1.24)
        .into_font()
        .color(&RGBColor(30, 30, 30))
}

fn rgb(colour: Colour) -> RGBColor {
    let (red, green, blue) = match colour {
        // Each further round of the palette is darker, so that no two series share a colour.
        Colour::Series(index) => {
            let (red, green, blue) = SERIES[index % SERIES.len()];
            let darkened = |value: u8| (usize::from(value) * 2 / (2 + index / SERIES.len())) as u8;
            (darkened(red), darkened(green), darkened(blue))
        }
        Colour::Ink => (20, 20, 20),
        Colour::Grey => (130, 130, 130),
        Colour::Ramp(share) => {
            let position = (share * 4.0).clamp(0.0, 3.999);
            let (from, to) = (RAMP[position as usize], RAMP[position as usize + 1]);
            let mix = |from: u8, to: u8| {
                (f64::from(from) + position.fract() * (f64::from(to) - f64::from(from))) as u8
            };
            (mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
        }
    };
    RGBColor(red, green, blue)
}

/// Draws one panel. `peers` are the panels whose layers set its vertical scale.
fn draw_panel(area: &Area, panel: &Panel, peers: &[Panel]) -> Drawn {
    let heights = peers
        .iter()
        .flat_map(|peer| &peer.layers)
        .filter(|layer| !is_upright(layer))
        .flat_map(|layer| &layer.points)
        .map(|point| point.1);
    let x = Scale::new(
        &panel.x,
        panel
            .layers
            .iter()
            .flat_map(|layer| &layer.points)
            .map(|point| point.0),
        false,
    );
    let y = Scale::new(
        &panel.y,
        heights,
        panel.layers.iter().any(|layer| layer.mark == Mark::Bars),
    )
    .vertical();
    let room = (area.dim_in_pixel().0 as i32 / FINE + LABEL_ROOM - label_room(panel)) as usize;
    area.draw_text(
        &fitted(&panel.title, (room - 80) / 7),
        &font(13).pos(Pos::new(HPos::Left, VPos::Center)),
        ((label_room(panel) + 6) * FINE, 12 * FINE),
    )?;
    let mut builder = ChartBuilder::on(area);
    let top = if panel.title.is_empty() { 6 } else { 26 };
    let mut chart = builder
        .margin(6 * FINE)
        .margin_top(top * FINE)
        .margin_right(18 * FINE)
        .x_label_area_size(42 * FINE)
        .y_label_area_size(label_room(panel) * FINE)
        .build_cartesian_2d(x.clone(), y.clone())?;
    chart
        .configure_mesh()
        .x_labels(room / 62)
        .y_labels(8)
        .max_light_lines(0)
        .light_line_style(TRANSPARENT)
        .bold_line_style(RGBColor(234, 234, 234).stroke_width(FINE as u32))
        .axis_style(RGBColor(90, 90, 90).stroke_width(FINE as u32))
        .set_all_tick_mark_size(4 * FINE)
        .label_style(font(11))
        .axis_desc_style(font(12))
        .x_desc(fitted(&panel.x.label, (room - 90) / 7))
        .y_desc(fitted(&panel.y.label, 34))
        .draw()?;
    let canvas = chart.plotting_area().strip_coord_spec();
    draw_layers(&canvas, panel, &x, &y)
}

fn is_upright(layer: &Layer) -> bool {
    matches!(layer.mark, Mark::Upright | Mark::UprightDashed)
}

fn draw_layers(canvas: &Area, panel: &Panel, x: &Scale, y: &Scale) -> Drawn {
    let (width, height) = canvas.dim_in_pixel();
    for layer in &panel.layers {
        let placed = |&(across, up): &(f64, f64)| (x.position(across), y.position(up));
        let positions: Vec<(f64, f64)> = match layer.mark {
            _ if is_upright(layer) => layer
                .points
                .iter()
                .flat_map(|point| [0.0, 1.0, f64::NAN].map(|up| (x.position(point.0), up)))
                .collect(),
            _ => layer.points.iter().map(placed).collect(),
        };
        let pixel = |&(across, up): &(f64, f64)| {
            (
                (across.clamp(0.0, 1.0) * f64::from(width - 1)).round() as i32,
                ((1.0 - up.clamp(0.0, 1.0)) * f64::from(height - 1)).round() as i32,
            )
        };
        for run in runs_inside(&positions, layer.mark) {
            draw_mark(canvas, layer, &run.iter().map(pixel).collect::<Vec<_>>())?;
        }
    }
    Ok(())
}

/// Cuts a layer at its undefined points, and a line also where it leaves the panel.
fn runs_inside(positions: &[(f64, f64)], mark: Mark) -> Vec<Vec<(f64, f64)>> {
    let is_defined = |position: &(f64, f64)| !(position.0 + position.1).is_nan();
    let is_inside =
        |position: &(f64, f64)| is_defined(position) && (0.0..=1.0).contains(&position.1);
    match mark {
        Mark::Band | Mark::Bars => positions
            .as_chunks::<2>()
            .0
            .split(|pair| !pair.iter().all(is_defined))
            .map(|run| run.as_flattened().to_vec())
            .collect(),
        Mark::Dots | Mark::Scatter | Mark::Ring => {
            vec![positions.iter().copied().filter(is_inside).collect()]
        }
        _ => {
            let at_edge = |inside: (f64, f64), outside: (f64, f64)| {
                let edge = outside.1.clamp(0.0, 1.0);
                (
                    inside.0 + (outside.0 - inside.0) * (edge - inside.1) / (outside.1 - inside.1),
                    edge,
                )
            };
            let separator = (f64::NAN, f64::NAN);
            let mut cut = Vec::from_iter(positions.first().copied().filter(is_inside));
            for &[from, to] in positions.array_windows() {
                match (is_inside(&from), is_inside(&to)) {
                    (true, true) => cut.push(to),
                    (true, false) => cut.extend([at_edge(from, to), separator]),
                    (false, true) => cut.extend([at_edge(to, from), to]),
                    (false, false) => {}
                }
            }
            cut.split(|position| !is_defined(position))
                .filter(|run| run.len() > 1)
                .map(<[_]>::to_vec)
                .collect()
        }
    }
}

fn draw_mark(canvas: &Area, layer: &Layer, pixels: &[Pixel]) -> Drawn {
    let colour = rgb(layer.colour);
    let circles = |radius: i32, style: ShapeStyle| {
        pixels
            .iter()
            .try_for_each(|&centre| canvas.draw(&Circle::new(centre, radius, style)))
    };
    let pairs = pixels.as_chunks::<2>().0;
    match layer.mark {
        _ if pixels.is_empty() => Ok(()),
        Mark::Line | Mark::Upright => canvas.draw(&PathElement::new(
            pixels,
            colour.stroke_width(2 * FINE as u32),
        )),
        Mark::Thin => canvas.draw(&PathElement::new(pixels, colour.mix(0.55).stroke_width(3))),
        Mark::Dashed | Mark::UprightDashed => {
            canvas.draw(&plotters::element::DashedPathElement::new(
                pixels.to_vec(),
                6 * FINE,
                4 * FINE,
                colour.stroke_width(6),
            ))
        }
        Mark::Dots => circles(3 * FINE, colour.filled()),
        Mark::Scatter => circles(9, colour.mix(0.55).filled()),
        Mark::Ring => circles(7 * FINE, colour.stroke_width(6)),
        Mark::Bars => pairs.iter().try_for_each(|&[from, to]| {
            canvas.draw(&Rectangle::new(
                [(from.0 + 1, from.1), (to.0 - 1, to.1)],
                colour.mix(0.5).filled(),
            ))
        }),
        Mark::Band => match pairs {
            &[[low, high]] => canvas.draw(&Rectangle::new(
                [(low.0 - 7 * FINE, low.1), (high.0 + 7 * FINE, high.1)],
                colour.mix(0.18).filled(),
            )),
            _ => canvas.draw(&Polygon::new(
                pairs
                    .iter()
                    .map(|pair| pair[0])
                    .chain(pairs.iter().rev().map(|pair| pair[1]))
                    .collect::<Vec<_>>(),
                colour.mix(0.18),
            )),
        },
    }
}

fn draw_legend(area: &Area, layers: &[&Layer]) -> Drawn {
    for (layer, middle) in layers.iter().zip((30..).step_by(20)) {
        let swatch: &[Pixel] = match layer.mark {
            Mark::Dots | Mark::Scatter | Mark::Ring => &[(16, 0)],
            Mark::Band => &[(4, -6), (4, 6), (28, -6), (28, 6)],
            Mark::Bars => &[(8, -6), (24, 6)],
            _ => &[(4, 0), (28, 0)],
        };
        // A layer without points is a line of explanation.
        if !layer.points.is_empty() {
            draw_mark(
                area,
                layer,
                &swatch
                    .iter()
                    .map(|(across, down)| (across * FINE, (middle + down) * FINE))
                    .collect::<Vec<_>>(),
            )?;
        }
        area.draw_text(
            &fitted(&layer.label, 40),
            &font(12).pos(Pos::new(HPos::Left, VPos::Center)),
            (36 * FINE, middle * FINE),
        )?;
    }
    Ok(())
}

//! Tables in which every value stays under its own heading.
//!
//! Markdown has no merged cells, and the converter ignores `rowspan` and `colspan`. Here a merged cell is repeated in
//! each place that it covers.

use std::rc::Rc;

use htmd::{
    Element,
    element_handler::{Context, HandlerResult, Handlers},
    node::Node,
};

use crate::html::{descendants, verbatim};

/// Pages write `colspan="999"` for the whole width.
const MAX_COLSPAN: usize = 100;
/// A longer cell is not repeated, or a small page could become a huge one.
const MAX_REPEATED_BYTES: usize = 200;

/// A cell, as it lies over one column.
#[derive(Clone, Default)]
struct Covering {
    text: Rc<str>,
    rows_left: usize,
}

pub fn convert(handlers: &dyn Handlers, table: &Element) -> Option<HandlerResult> {
    let sections: Vec<Vec<Vec<Node<'_>>>> = children(table.node, &["thead", "tbody", "tfoot"])
        .map(|section| children(&section, &["tr"]).map(|row| children(&row, &["th", "td"]).collect()).collect())
        .collect();
    let mut blocks: Vec<String> = children(table.node, &["caption"]).map(|node| content(handlers, &node)).collect();

    let is_layout = table.node.attr("role").is_some_and(|role| &*role == "presentation")
        || sections.iter().flatten().all(|cells| cells.len() < 2)
        || descendants(table.node.clone()).any(|node| node.tag_name() == Some("table"));
    if is_layout {
        blocks.extend(sections.iter().flatten().flatten().map(|cell| content(handlers, cell)));
    } else {
        let rows: Vec<_> = sections.iter().flat_map(|section| lay_out(handlers, section)).collect();
        blocks.push(markdown(&rows));
    }
    blocks.retain(|block| !block.is_empty());
    Some(format!("\n\n{}\n\n", blocks.join("\n\n")).into())
}

fn children<'a>(parent: &Node<'a>, tags: &'static [&str]) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let all = std::iter::successors(parent.first_child(), Node::next_sibling);
    all.filter(|child| child.tag_name().is_some_and(|tag| tags.contains(&tag)))
}

fn content(handlers: &dyn Handlers, node: &Node<'_>) -> String {
    handlers.walk_children_content(node, Context::BLOCK).trim().to_owned()
}

/// Places the cells of one section as a browser does: each in the first column that nothing above still covers.
fn lay_out(handlers: &dyn Handlers, section: &[Vec<Node<'_>>]) -> Vec<Vec<Rc<str>>> {
    let mut columns: Vec<Covering> = Vec::new();
    let mut rows = Vec::new();
    for cells in section {
        let mut starts = Vec::new();
        let mut at = 0;
        for cell in cells {
            while columns.get(at).is_some_and(|column| column.rows_left > 0) {
                at += 1;
            }
            let span = |name| cell.attr(name).and_then(|count| count.trim().parse::<usize>().ok()).unwrap_or(1);
            let end = at + span("colspan").clamp(1, MAX_COLSPAN);
            // Zero means the rest of the section.
            let rows_left = Some(span("rowspan")).filter(|count| *count > 0).unwrap_or(usize::MAX);
            let text: Rc<str> = one_line(&content(handlers, cell)).into();
            let repeated = if text.len() > MAX_REPEATED_BYTES { "(merged)".into() } else { text.clone() };
            columns.resize(columns.len().max(end), Covering::default());
            columns[at..end].fill(Covering { text: repeated, rows_left });
            starts.push((at, text));
            at = end;
        }
        let mut row = Vec::new();
        for column in &mut columns {
            row.push(if column.rows_left > 0 { column.text.clone() } else { Rc::default() });
            column.rows_left = column.rows_left.saturating_sub(1);
        }
        for (at, text) in starts {
            row[at] = text;
        }
        rows.push(row);
    }
    rows
}

fn one_line(cell: &str) -> String {
    let lines: Vec<&str> = cell.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("<br>").replace('|', &verbatim(r"\|"))
}

/// The first row is the heading, since Markdown needs one.
fn markdown(rows: &[Vec<Rc<str>>]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines = Vec::new();
    for row in rows {
        let cells: Vec<&str> = (0..width).map(|at| row.get(at).map_or("", |text| text)).collect();
        lines.push(format!("| {} |", cells.join(" | ")));
        if lines.len() == 1 {
            lines.push(format!("|{}", "-|".repeat(width)));
        }
    }
    lines.join("\n")
}

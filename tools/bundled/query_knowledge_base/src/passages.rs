//! Cuts a document into passages: at headings, else between paragraphs, else between sentences.

/// A passage ends at the first paragraph break past this, and never passes the maximum.
const ENOUGH_BYTES: usize = 500;
const MAX_BYTES: usize = 1500;
const MAX_HEADING_BYTES: usize = 200;

pub struct Passage<'a> {
    /// The nearest Markdown heading above it.
    pub heading: &'a str,
    pub text: String,
    pub lines: (usize, usize),
}

pub fn split(document: &str) -> Vec<Passage<'_>> {
    let mut passages: Vec<Passage> = Vec::new();
    let (mut heading, mut is_open, mut in_code) = ("", false, false);
    for (line, number) in document.lines().zip(1..) {
        in_code ^= line.starts_with("```");
        let title = line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
        if let Some(title) = title.filter(|title| !in_code && title.len() <= MAX_HEADING_BYTES) {
            heading = title.trim();
            // Headings with nothing between them open one passage together.
            is_open &=
                passages.last().is_some_and(|last| last.text.lines().all(|l| l.is_empty() || l.starts_with('#')));
        }
        if line.trim().is_empty() {
            if let Some(last) = passages.last_mut().filter(|_| is_open) {
                last.text.push('\n');
                is_open = last.text.len() < ENOUGH_BYTES;
            }
            continue;
        }
        for piece in pieces(line) {
            match passages.last_mut().filter(|last| is_open && last.text.len() + piece.len() < MAX_BYTES) {
                Some(last) => {
                    last.text.extend(["\n", piece]);
                    (last.heading, last.lines.1) = (heading, number);
                }
                None => passages.push(Passage { heading, text: piece.to_owned(), lines: (number, number) }),
            }
            is_open = true;
        }
    }
    passages
}

fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let fits = &line[..line.floor_char_boundary(MAX_BYTES)];
        let after = |marks: &[&str]| marks.iter().filter_map(|mark| Some(fits.rfind(mark)? + mark.len())).max();
        let end = match fits.len() == line.len() {
            true => line.len(),
            false => after(&[". ", "? ", "! ", "。", "？", "！"]).or_else(|| after(&[" ", "，"])).unwrap_or(fits.len()),
        };
        let piece;
        (piece, line) = line.split_at(end);
        (!piece.is_empty()).then_some(piece)
    })
}

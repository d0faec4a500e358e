//! Files as lines of bytes, in whatever encoding: their differences, and the merge of two edits.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

/// After this, the rest of a difference is given coarsely, which is still right.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub(super) fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

pub(super) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

pub(super) fn difference(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_TIME))
}

/// Some lines of the base, perhaps none, and what takes their place.
struct Edit<'a> {
    replaced: Range<usize>,
    lines: &'a [&'a [u8]],
}

fn edits<'a>(base: &[&[u8]], side: &'a [&'a [u8]]) -> impl Iterator<Item = Edit<'a>> {
    let runs = difference(base, side);
    let mut edits = Vec::new();
    let mut base_at = 0;
    let mut side_at = 0;
    let equal = runs.iter().filter(|op| op.tag() == DiffTag::Equal).map(|op| (op.old_range(), op.new_range()));
    for (in_base, in_side) in equal.chain([(base.len()..base.len(), side.len()..side.len())]) {
        if (base_at, side_at) != (in_base.start, in_side.start) {
            let lines = side.get(side_at..in_side.start).unwrap_or_default();
            edits.push(Edit { replaced: base_at..in_base.start, lines });
        }
        base_at = in_base.end;
        side_at = in_side.end;
    }
    edits.into_iter()
}

/// Both edits of `base`, unless they change the same line or insert at the same place, even in the same way.
///
/// The libraries' merges also refuse edits of neighbouring lines, such as the last line and one added after it.
pub(super) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if ![base, ours, theirs].into_iter().all(is_text) {
        return None;
    }
    let [base, ours, theirs] = [base, ours, theirs].map(lines);
    let mut all = Vec::from_iter(edits(&base, &ours).chain(edits(&base, &theirs)));
    all.sort_by_key(|edit| (edit.replaced.start, edit.replaced.end));

    let mut merged = Vec::new();
    let mut previous: Option<&Edit<'_>> = None;
    for edit in &all {
        let done = previous.map_or(0, |previous| previous.replaced.end);
        // Both sides may have added the same line, which each difference puts on another side of their border.
        let clashes = |previous: &Edit<'_>| {
            previous.replaced == edit.replaced
                || (done == edit.replaced.start && previous.lines.iter().any(|line| edit.lines.first() == Some(line)))
                || (done == edit.replaced.start && edit.lines.iter().any(|line| previous.lines.last() == Some(line)))
        };
        if previous.is_some_and(clashes) {
            return None;
        }
        // The range is backwards if the edits overlap.
        merged.extend_from_slice(base.get(done..edit.replaced.start)?);
        merged.extend_from_slice(edit.lines);
        previous = Some(edit);
    }
    merged.extend_from_slice(base.get(previous.map_or(0, |last| last.replaced.end)..)?);
    let would_join_lines = merged.iter().rev().skip(1).any(|line| !line.ends_with(b"\n"));
    (!would_join_lines).then(|| merged.concat())
}

#[cfg(test)]
mod tests {
    use super::merge;

    fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let one_way = merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
        assert_eq!(one_way, merge(base.as_bytes(), theirs.as_bytes(), ours.as_bytes()));
        one_way.map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn edits_of_different_lines_merge_even_side_by_side() {
        assert_eq!(merged("a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\n").unwrap(), "A\nB\nc\n");
        assert_eq!(merged("a\r\nb\r\n", "a\r\nB\r\n", "a\r\nb\r\nc").unwrap(), "a\r\nB\r\nc");
        assert_eq!(merged("a\nb\nc\nd\n", "A\nb\nc\nD\n", "a\nb\nd\n").unwrap(), "A\nb\nD\n");
    }

    #[test]
    fn edits_that_overlap_do_not_merge() {
        assert_eq!(merged("a\nb\n", "a\nX\n", "a\nY\n"), None);
        assert_eq!(merged("count 1\n", "count 2\n", "count 2\n"), None);
        assert_eq!(merged("a\n", "a\nX\n", "a\nY\n"), None);
        assert_eq!(merged("a\nb\n", "", "a\nmine\nb\n"), None);
        assert_eq!(merged("a\nb\n", "a\nB", "a\nb\nc\n"), None);
        assert_eq!(merged("a\nb\n", "a\nB\nc\n", "a\nb\nc\n"), None);
        assert_eq!(merged("a\n\0\nb\n", "A\n\0\nb\n", "a\n\0\nB\n"), None);
    }
}

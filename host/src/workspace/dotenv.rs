//! Reads `.env`. A value is what was written: the usual crates expand `$` in it, which silently cuts a key short.

use std::collections::HashMap;

use toolward_policy::text::is_name_char;

/// The number of a line that is not `NAME=value`, from one.
#[derive(Debug, PartialEq)]
pub struct BadLine(pub usize);

pub fn parse(text: &str) -> Result<HashMap<String, String>, BadLine> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut variables, mut rest) = (HashMap::new(), text.trim_start());
    while !rest.is_empty() {
        let bad_line = || BadLine(text.split_at(text.len() - rest.len()).0.matches('\n').count() + 1);
        let (line, mut after) = split_line(rest);
        if !line.starts_with('#') {
            let (name, _) = line.split_once('=').ok_or_else(bad_line)?;
            let value;
            (value, after) = read_value(rest.split_at(name.len() + 1).1).ok_or_else(bad_line)?;
            let name = name.strip_prefix("export ").unwrap_or(name).trim();
            if name.is_empty() || !name.chars().all(|c| is_name_char(c) || c == '.') {
                return Err(bad_line());
            }
            variables.insert(name.to_owned(), value);
        }
        rest = after.trim_start();
    }
    Ok(variables)
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// A comment starts at a `#` that follows a space.
fn without_comment(line: &str) -> &str {
    let comment = [" #", "\t#"].into_iter().filter_map(|start| line.find(start)).min();
    line.split_at(comment.unwrap_or(line.len())).0.trim()
}

/// The value at the start of `text`, and the lines after it.
fn read_value(text: &str) -> Option<(String, &str)> {
    let mut chars = text.trim_start_matches([' ', '\t']).chars();
    if !chars.as_str().starts_with(['\'', '"']) {
        let (line, after) = split_line(text);
        return Some((without_comment(line).to_owned(), after));
    }
    // As in a shell, quoted parts may span lines and follow each other: `'it'\''s'`.
    let (mut value, mut quote) = (String::new(), None);
    while quote.is_some() || chars.as_str().starts_with(|c: char| !c.is_whitespace()) {
        match (chars.next()?, quote) {
            (c @ ('\'' | '"'), None) => quote = Some(c),
            (c, Some(open)) if c == open => quote = None,
            ('\\', None | Some('"')) => match chars.next()? {
                'n' => value.push('\n'),
                c @ ('\\' | '\'' | '"' | '$' | ' ') => value.push(c),
                c => value.extend(['\\', c]),
            },
            (c, _) => value.push(c),
        }
    }
    let (line, after) = split_line(chars.as_str());
    without_comment(line).is_empty().then_some((value, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_what_was_written() {
        for (line, value) in [
            ("KEY=ab$cd", "ab$cd"),
            ("KEY=${OTHER}", "${OTHER}"),
            ("KEY=hello there", "hello there"),
            ("KEY=one\rSECRET=two", "one"),
            ("export KEY = a=b#c  # why", "a=b#c"),
            ("KEY= # none", ""),
            (r"KEY=C:\new\it's", r"C:\new\it's"),
            (r"KEY='it'\''s $5 \n' # why", r"it's $5 \n"),
            (r#"KEY="a \"b\" $c\n\d""#, "a \"b\" $c\n\\d"),
            ("KEY='two\r\nlines'", "two\nlines"),
        ] {
            let variables = parse(&format!("# first\r\n\r\n{line}\r\nNEXT=1")).unwrap();
            assert_eq!((variables["KEY"].as_str(), variables["NEXT"].as_str()), (value, "1"), "{line}");
        }
    }

    #[test]
    fn a_line_that_cannot_be_read_is_named() {
        for line in ["KEY", "=1", "MY KEY=1", "KEY='open", "KEY='a' b"] {
            assert_eq!(parse(&format!("A=1\n\n{line}\nB=2")), Err(BadLine(3)), "{line}");
        }
    }
}

//! Turns HTML into Markdown-like text, in one pass and with no tree, so that deep nesting costs nothing.

use encoding_rs::Encoding;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use url::Url;

/// Elements whose content is not part of what a page says.
const UNREAD: &[&str] = &["script", "style", "template", "svg", "nav", "select", "iframe", "noscript", "noframes"];
const PARAGRAPHS: &[&str] = &["p", "title", "table", "blockquote", "section", "article", "main", "figure", "dl", "hr"];
const LINES: &[&str] = &[
    "div",
    "br",
    "tr",
    "li",
    "dt",
    "dd",
    "header",
    "footer",
    "aside",
    "form",
    "summary",
    "details",
    "address",
    "caption",
    "figcaption",
    "fieldset",
    "legend",
];

fn tokens(html: &[u8]) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

fn attribute<'a>(tag: &'a StartTag<()>, name: &str) -> Option<&'a str> {
    str::from_utf8(tag.attributes.get(name.as_bytes())?).ok()
}

/// The encoding that a `<meta>` tag near the start names.
pub fn declared_charset(html: &[u8]) -> Option<&'static Encoding> {
    let declared = tokens(&html[..html.len().min(8192)]).find_map(|token| match token {
        Token::StartTag(tag) if tag.name.as_slice() == b"meta" => match attribute(&tag, "charset") {
            Some(label) => Encoding::for_label(label.as_bytes()),
            None => crate::charset(&attribute(&tag, "content")?.to_ascii_lowercase()),
        },
        _ => None,
    });
    // A tag that was readable as ASCII cannot be in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}

pub fn to_text(html: &str, url: &Url) -> String {
    let mut page = Page { base: url.clone(), text: String::new(), lists: Vec::new(), link: None, pre: 0, marked: 0 };
    let mut unread: Option<(String, usize)> = None;
    for token in tokens(html.as_bytes()) {
        match (token, &mut unread) {
            (Token::StartTag(tag), Some((name, depth))) if tag.name.as_slice() == name.as_bytes() => {
                *depth += usize::from(!tag.self_closing);
            }
            (Token::EndTag(tag), Some((name, depth))) if tag.name.as_slice() == name.as_bytes() => {
                *depth -= 1;
                unread.take_if(|(_, depth)| *depth == 0);
            }
            (Token::StartTag(tag), None) => match String::from_utf8_lossy(&tag.name) {
                name if UNREAD.contains(&&*name) => unread = (!tag.self_closing).then(|| (name.into_owned(), 1)),
                name => page.open(&name, &tag),
            },
            (Token::EndTag(tag), None) => page.close(&String::from_utf8_lossy(&tag.name)),
            (Token::String(text), None) => page.write(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    page.text.trim().to_owned()
}

struct Page {
    base: Url,
    text: String,
    /// For each open list, its next number, if it is numbered.
    lists: Vec<Option<u64>>,
    /// Where the open link's text starts, and its target.
    link: Option<(usize, Url)>,
    /// How many `<pre>` elements are open.
    pre: usize,
    /// Where the last bullet, heading mark or cell border ended: a block that starts there stays on its line.
    marked: usize,
}

impl Page {
    fn open(&mut self, name: &str, tag: &StartTag<()>) {
        let target = || self.base.join(attribute(tag, "href").filter(|href| !href.starts_with('#'))?).ok();
        match name {
            "base" => self.base = target().unwrap_or_else(|| self.base.clone()),
            "a" if self.pre == 0 => {
                let target = target().filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
                self.link = target.map(|url| (self.text.len(), url));
            }
            "img" => self.write(attribute(tag, "alt").unwrap_or_default()),
            "sup" => self.write("^"),
            "del" | "s" => self.write("~~"),
            "code" if self.pre == 0 => self.write("`"),
            "br" if self.pre > 0 => self.write("\n"),
            "td" | "th" => self.mark(if self.text.ends_with('\n') { "| " } else { " | " }),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.break_line(2);
                self.mark(&format!("{} ", "#".repeat(name[1..].parse().unwrap_or(1))));
            }
            "ul" | "ol" => {
                self.break_line(if self.lists.is_empty() { 2 } else { 1 });
                let start = attribute(tag, "start").and_then(|start| start.parse::<u32>().ok()).unwrap_or(1);
                self.lists.push((name == "ol").then_some(start.into()));
            }
            "li" => {
                self.marked = 0;
                self.break_line(1);
                let indent = "  ".repeat(self.lists.len().clamp(1, 8) - 1);
                let bullet = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}.", std::mem::replace(next, *next + 1)),
                    _ => "-".to_owned(),
                };
                self.mark(&format!("{indent}{bullet} "));
            }
            "pre" => {
                self.marked = 0;
                self.break_line(2);
                self.text.push_str("```\n");
                self.pre += 1;
            }
            _ => self.edge(name),
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "a" => self.close_link(),
            "del" | "s" => self.write("~~"),
            "code" if self.pre == 0 => self.write("`"),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "ul" | "ol" => {
                self.lists.pop_if(|_| name.ends_with('l'));
                self.marked = 0;
                self.break_line(if self.lists.is_empty() { 2 } else { 1 });
            }
            "pre" if self.pre > 0 => {
                self.break_line(1);
                self.text.push_str("```\n\n");
                self.pre -= 1;
            }
            _ => self.edge(name),
        }
    }

    fn close_link(&mut self) {
        let Some((start, url)) = self.link.take() else { return };
        let label = self.text.split_off(start.min(self.text.len()));
        let words = label.trim();
        self.text.push_str(&match label.split_once(words) {
            Some((before, after)) if !words.is_empty() => format!("{before}[{words}]({url}){after}"),
            _ => label.clone(),
        });
    }

    fn edge(&mut self, name: &str) {
        if name == "tr" {
            self.marked = 0;
        }
        if PARAGRAPHS.contains(&name) {
            self.break_line(2);
        } else if LINES.contains(&name) {
            self.break_line(1);
        }
    }

    fn mark(&mut self, mark: &str) {
        self.text.push_str(if self.text.ends_with(' ') && mark == " | " { "| " } else { mark });
        self.marked = self.text.len();
    }

    fn break_line(&mut self, count: usize) {
        if self.text.len() == self.marked {
            return;
        }
        // The text before an open link stays as it is, so that the link's start stays valid.
        if self.text.ends_with(' ') && self.link.as_ref().is_none_or(|(start, _)| *start < self.text.len()) {
            self.text.pop();
        }
        let present = self.text.bytes().rev().take(count).take_while(|&byte| byte == b'\n').count();
        self.text.push_str(&"\n".repeat(count - present));
    }

    fn write(&mut self, text: &str) {
        if self.pre > 0 {
            return self.text.push_str(text);
        }
        for c in text.chars() {
            if !c.is_whitespace() {
                self.text.push(c);
            } else if !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }
}

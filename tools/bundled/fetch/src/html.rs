//! Turns HTML into Markdown, without what is not part of what a page says.

use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use toolward_sdk::Result;
use url::Url;

use crate::table;

const UNREAD: [&str; 8] = ["script", "style", "template", "svg", "option", "iframe", "noframes", "noembed"];
const EMPHASIS: [&str; 4] = ["b", "strong", "i", "em"];
/// The converter recurses, and a component's stack is small.
const MAX_DEPTH: usize = 200;
/// Browsers look for `<meta charset>` only near the start too.
const HEAD_BYTES: usize = 8192;

/// The text of the first `<meta>` tag that names an encoding, as `charset=NAME`.
pub fn declared_charset(html: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&html[..html.len().min(HEAD_BYTES)]);
    let tree = HtmlToMarkdown::new().html_to_tree(&head).ok()?;
    let mut tags = descendants(tree.root()).filter(|node| node.tag_name() == Some("meta"));
    tags.find_map(|tag| match tag.attr("charset") {
        Some(label) => Some(format!("charset={}", &*label)),
        None => Some(tag.attr("content")?.to_ascii_lowercase()).filter(|content| content.contains("charset=")),
    })
}

pub fn to_text(html: &str, url: &Url) -> Result<String> {
    // No script is run here, so what a page offers to such readers counts.
    let tree = HtmlToMarkdown::builder().scripting_enabled(false).build().html_to_tree(html)?;
    let base = descendants(tree.root()).find(|node| node.tag_name() == Some("base"));
    let base = base.and_then(|base| url.join(&base.attr("href")?).ok()).unwrap_or_else(|| url.clone());
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(UNREAD.into())
        .add_handler(vec!["a"], move |handlers: &dyn Handlers, element: &Element| link(handlers, element, &base))
        .add_handler(vec!["img"], |_: &dyn Handlers, image: &Element| Some(verbatim(&image.node.attr("alt")?).into()))
        .add_handler(vec!["sup"], |handlers: &dyn Handlers, element: &Element| between("^", "", handlers, element))
        .add_handler(vec!["del", "s"], |handlers: &dyn Handlers, element: &Element| {
            between("~~", "~~", handlers, element)
        })
        .add_handler(EMPHASIS.into(), |handlers: &dyn Handlers, element: &Element| between("", "", handlers, element))
        .add_handler(vec!["pre", "code"], code)
        .add_handler(vec!["nav"], navigation)
        .add_handler(vec!["table"], table::convert)
        .build();
    Ok(converter.convert(&tree).map_or_else(|_| bare_text(tree.root()), |markdown| unescaped(&markdown)))
}

/// The converter writes `\$5` and `max\_size`, for a renderer. A model would copy the backslashes.
fn unescaped(markdown: &str) -> String {
    let mut text = String::with_capacity(markdown.len());
    let mut characters = markdown.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && next.is_ascii_punctuation());
        text.push(escaped.unwrap_or(character));
    }
    text
}

/// Text that the converter did not escape, made to come out of `unescaped` as it is.
pub fn verbatim(text: &str) -> String {
    text.replace('\\', r"\\")
}

fn code(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let converted = handlers.fallback(element)?;
    Some(if element.context.literal { converted } else { verbatim(&converted.content).into() })
}

/// Every node under `root`, in the order of the page, without recursion.
pub fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut pending = Vec::from_iter(root.first_child());
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(node.next_sibling());
        pending.extend(node.first_child());
        Some(node)
    })
}

/// What is left of a page that nests too deeply to be converted.
fn bare_text(root: Node<'_>) -> String {
    let is_read =
        |node: &Node<'_>| node.parent().is_none_or(|parent| !UNREAD.contains(&parent.tag_name().unwrap_or("")));
    let pieces = descendants(root).filter(is_read).filter_map(|node| Some(node.text()?.trim().to_owned()));
    let pieces: Vec<String> = pieces.filter(|piece| !piece.is_empty()).collect();
    format!("[The page nests too deeply to keep its shape. This is its bare text.]\n{}", pieces.join("\n"))
}

/// Puts marks around an element's words, and leaves the space around them outside.
fn between(before: &str, after: &str, handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, element.context);
    let words = content.trim();
    Some(match content.split_once(words) {
        Some((start, end)) if !words.is_empty() && !element.context.literal => {
            format!("{start}{before}{words}{after}{end}").into()
        }
        _ => content.into(),
    })
}

fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> Option<HandlerResult> {
    let href = element.node.attr("href").filter(|href| !href.starts_with('#'));
    let target = href.and_then(|href| base.join(&href).ok());
    match target.filter(|url| matches!(url.scheme(), "http" | "https" | "mailto")) {
        Some(url) => between("[", &verbatim(&format!("]({url})")), handlers, element),
        None => between("", "", handlers, element),
    }
}

/// Drops a menu. One that was never closed has taken in the rest of its parent, and is kept.
fn navigation(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let may_be_unclosed = element.node.next_sibling().is_none();
    (may_be_unclosed && has_prose(element.node)).then(|| handlers.fallback(element)).flatten()
}

/// Whether there are words outside links.
fn has_prose(node: &Node<'_>) -> bool {
    match node.tag_name() {
        Some(tag) if tag == "a" || UNREAD.contains(&tag) => false,
        Some(_) => node.children().iter().any(|child| has_prose(&child)),
        None => node.text().is_some_and(|text| text.contains(char::is_alphanumeric)),
    }
}

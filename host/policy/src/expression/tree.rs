//! Reads and builds the parts of a parsed expression.

use std::collections::BTreeSet;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators},
};

pub fn children(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut node.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => {
            let each = &mut **each;
            vec![&mut each.iter_range, &mut each.accu_init, &mut each.loop_cond, &mut each.loop_step, &mut each.result]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let parts = map.entries.iter_mut().flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            });
            parts.collect()
        }
        Expr::Select(select) => vec![&mut select.operand],
        _ => Vec::new(),
    }
}

pub fn as_text(node: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &node.expr { Some(text.inner()) } else { None }
}

fn is_args(node: &IdedExpr) -> bool {
    matches!(&node.expr, Expr::Ident(name) if name == "args")
}

/// The name in `args.NAME` or `args["NAME"]`.
pub fn as_argument(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Select(select) if !select.test && is_args(&select.operand) => Some(&select.field),
        Expr::Call(call) if call.func_name == operators::INDEX => match call.args.as_slice() {
            [object, key] if is_args(object) => as_text(key),
            _ => None,
        },
        _ => None,
    }
}

/// What an expression mentions.
#[derive(Clone, Debug, Default)]
pub struct Mentions {
    /// The names in `args.NAME`.
    pub read: BTreeSet<String>,
    /// The names in `has(args.NAME)`.
    pub tested: BTreeSet<String>,
    /// The text in its quotes.
    pub literals: Vec<String>,
}

pub fn mentions(tree: &IdedExpr) -> Mentions {
    let (mut found, mut tree) = (Mentions::default(), tree.clone());
    let mut waiting = vec![&mut tree];
    while let Some(node) = waiting.pop() {
        if let Some(name) = as_argument(node) {
            found.read.insert(name.to_owned());
        } else if let Expr::Select(select) = &node.expr
            && is_args(&select.operand)
        {
            found.tested.insert(select.field.clone());
        } else {
            found.literals.extend(as_text(node).map(str::to_owned));
            waiting.extend(children(node));
        }
    }
    found
}

pub fn text(text: &str) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Literal(LiteralValue::String(text.to_owned().into())) }
}

pub fn list(elements: Vec<IdedExpr>) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::List(ListExpr::new(elements)) }
}

pub fn binary(operator: &str, left: IdedExpr, right: IdedExpr) -> IdedExpr {
    let call = CallExpr { func_name: operator.to_owned(), target: None, args: vec![left, right] };
    IdedExpr { id: 0, expr: Expr::Call(call) }
}

//! Makes a rule on a path hold for the file, however the call and the rule spell it.
//!
//! Each test on the path, such as `args.path.startsWith('private/')`, is made true if it is true of any spelling of the
//! file. That is done test by test, and not for the whole rule, so that `!args.path.startsWith('out/')` is false for a
//! file in `out` although the file's absolute path does not start so.

use cel::{
    IdedExpr,
    common::ast::{Expr, operators},
};
use serde_json::Value;

use super::{Expression, Facts, tree};

/// Ways to write the path of one file. The first stands for it wherever it is not tested.
pub type Spellings = Vec<String>;

/// Takes an argument's name, its text and the text in a rule's quotes. Returns the spellings of each file that the
/// argument could mean, or nothing if it is not a path.
pub type PathReader<'a> = dyn Fn(&str, &str, &[String]) -> Vec<Spellings> + 'a;

const TESTS: [&str; 7] =
    ["startsWith", "endsWith", "contains", "matches", operators::EQUALS, operators::NOT_EQUALS, operators::IN];
/// Each path that can mean several files multiplies the work.
const MAX_READINGS: usize = 256;

/// What stands for an argument in one reading of a call.
enum StandIn {
    Path(Spellings),
    Paths(Vec<String>),
}

impl Expression {
    /// The expression's value for each thing that the call's paths could mean. There is always at least one.
    pub(crate) fn evaluate_each_reading(&self, facts: &Facts<'_>) -> Result<Vec<Value>, String> {
        let Some(reader) = &facts.paths else { return Ok(vec![self.evaluate(facts)?]) };
        let mut trees: Option<Vec<IdedExpr>> = None;
        for name in &self.mentions.read {
            let readings = match facts.arguments.get(name) {
                Some(Value::String(path)) => {
                    reader(name, path, &self.mentions.literals).into_iter().map(StandIn::Path).collect()
                }
                Some(Value::Array(paths)) => list_readings(paths, |path| reader(name, path, &self.mentions.literals)),
                _ => continue,
            };
            if readings.is_empty() {
                continue;
            }
            let before = trees.take().unwrap_or_else(|| vec![self.program.expression().clone()]);
            if before.len() * readings.len() > MAX_READINGS {
                return Err("its paths could mean too many files; send absolute paths".to_owned());
            }
            let each = before.iter().flat_map(|tree| readings.iter().map(|reading| substituted(tree, name, reading)));
            trees = Some(each.collect());
        }
        match trees {
            Some(trees) => trees.iter().map(|tree| facts.evaluate(tree)).collect(),
            None => Ok(vec![self.evaluate(facts)?]),
        }
    }
}

/// The list with each path in its first reading, then with each in its second, and so on.
fn list_readings(paths: &[Value], read: impl Fn(&str) -> Vec<Spellings>) -> Vec<StandIn> {
    let each: Option<Vec<Vec<Spellings>>> = paths.iter().map(|path| path.as_str().map(&read)).collect();
    let each = each.unwrap_or_default();
    let nth = |index: usize| {
        let chosen = each.iter().filter_map(|readings| readings.get(index).or(readings.last())?.first().cloned());
        StandIn::Paths(chosen.collect())
    };
    (0..each.iter().map(Vec::len).max().unwrap_or(0)).map(nth).collect()
}

fn substituted(tree: &IdedExpr, name: &str, stand_in: &StandIn) -> IdedExpr {
    let mut tree = tree.clone();
    substitute(&mut tree, name, stand_in);
    tree
}

fn substitute(node: &mut IdedExpr, name: &str, stand_in: &StandIn) {
    let is_argument = |node: &IdedExpr| tree::as_argument(node) == Some(name);
    if is_argument(node) {
        *node = match stand_in {
            StandIn::Path(spellings) => tree::text(spellings.first().map_or("", String::as_str)),
            StandIn::Paths(paths) => tree::list(paths.iter().map(|path| tree::text(path)).collect()),
        };
        return;
    }
    if let (StandIn::Path(spellings), Expr::Call(call)) = (stand_in, &node.expr) {
        let operands = || call.target.as_deref().into_iter().chain(&call.args);
        // A test for `..` or a leading `/` is about how the path was written, and not about the file.
        let is_about_writing =
            operands().filter_map(tree::as_text).any(|text| text.trim_matches(['.', '/']).is_empty());
        if TESTS.contains(&call.func_name.as_str()) && operands().any(is_argument) && !is_about_writing {
            let join =
                if call.func_name == operators::NOT_EQUALS { operators::LOGICAL_AND } else { operators::LOGICAL_OR };
            let one = |spelling: &String| {
                let mut test = node.clone();
                let only = StandIn::Path(vec![spelling.clone()]);
                tree::children(&mut test).into_iter().for_each(|operand| substitute(operand, name, &only));
                test
            };
            if let Some(any) = spellings.iter().map(one).reduce(|left, right| tree::binary(join, left, right)) {
                *node = any;
            }
            return;
        }
    }
    tree::children(node).into_iter().for_each(|child| substitute(child, name, stand_in));
}

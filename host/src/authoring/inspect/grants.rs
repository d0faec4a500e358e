//! The lines of toolward.toml that a file's needs call for, as one block that can be pasted.

use std::collections::BTreeSet;

use toml_edit::{Key, Value};
use toolward_policy::Need;

/// Whether a need can be put in a grant as it stands. A name with line breaks could pass for more of our lines.
pub fn is_plain(need: &Need) -> bool {
    let Need::Tool(name) = need else { return true };
    name.chars().all(toolward_policy::text::is_name_char)
}

/// Empty when nothing is needed.
pub fn suggested(component: &str, needs: &[&Need]) -> String {
    // Writing includes reading, so the wider need stands for both.
    let is_covered = |need: &Need| match need {
        Need::Files { write: false } => needs.contains(&&Need::Files { write: true }),
        Need::Http { write: false, host } => needs.contains(&&Need::Http { write: true, host: host.clone() }),
        _ => false,
    };
    let [mut keys, mut variables, mut tools, mut requests] = [(); 4].map(|()| BTreeSet::new());
    for need in needs.iter().filter(|need| is_plain(need) && !is_covered(need)) {
        match need {
            Need::Http { .. } => requests.insert(need.grant_lines(component)),
            Need::Env(name) => {
                variables.insert(format!("{} = {}", Key::new(name), Value::from(format!("${{{name}}}"))))
            }
            Need::Tool(name) => tools.insert(Value::from(name).to_string()),
            _ => keys.insert(need.grant_lines(component).lines().skip(1).collect()),
        };
    }
    let joined = |items: BTreeSet<String>| (!items.is_empty()).then(|| Vec::from_iter(items).join(", "));
    keys.extend(joined(variables).map(|pairs| format!("env = {{ {pairs} }}")));
    keys.extend(joined(tools).map(|names| format!("tools = [{names}]")));
    let section = (!keys.is_empty())
        .then(|| format!("[components.{}]\n{}", Key::new(component), Vec::from_iter(keys).join("\n")));
    Vec::from_iter(section.into_iter().chain(requests)).join("\n\n")
}

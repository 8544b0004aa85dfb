//! Lists of compiler options: `<defaults>`, and a request's `<options>`.

use super::node::Node;
use reprise_jit::tuning::Options;

/// Lists the options, or only those that differ from `base`.
pub fn options_node(name: &str, options: &Options, base: Option<&Options>) -> Node {
    let base = base.map(Options::settings);
    let mut node = Node::new(name);
    for (index, setting) in options.settings().into_iter().enumerate() {
        let is_as_in_base = base.as_ref().is_some_and(|base| base[index].value == setting.value);
        if !is_as_in_base {
            node.children.push(Node::new("option").with("name", setting.name).with("value", setting.value));
        }
    }
    node
}

/// An option that this build does not know is passed over. The replay then shows whether it mattered.
pub fn read_options(node: Option<&Node>, base: &Options) -> Result<Options, String> {
    let mut options = base.clone();
    let Some(node) = node else { return Ok(options) };
    for option in node.all("option") {
        let name: String = option.required("name")?;
        let value: String = option.required("value")?;
        options.set(&name, &value)?;
    }
    Ok(options)
}

//! What a dump says of a bad reference.

use reprise_dump::format::Node;
use reprise_jit::Stage;
use serde::Serialize;

#[derive(Serialize)]
pub struct BadReference {
    /// The explanation in words.
    pub lines: Vec<String>,
    /// The places in compiled code that it names, the likeliest to be at fault first.
    pub suspects: Vec<Suspect>,
    /// From the stack maps of the first: what its slot is for, and the map of its safepoint.
    #[serde(skip)]
    pub map_lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Suspect {
    /// The name of its element: `leftOut`, `metIn` or `store`.
    pub role: String,
    pub body: usize,
    pub site: u32,
    pub offset: u32,
    pub safepoint: Option<u32>,
    pub slot: Option<u32>,
}

impl BadReference {
    /// `root` is the element that has the requests and their re-runs.
    pub(crate) fn of(node: &Node, root: &Node) -> BadReference {
        let suspects: Vec<Suspect> = node.children.iter().filter_map(Suspect::of).collect();
        BadReference {
            lines: node.all("says").map(|line| line.text.clone()).collect(),
            map_lines: suspects.first().and_then(|suspect| suspect.map_lines(root)).unwrap_or_default(),
            suspects,
        }
    }
}

impl Suspect {
    fn of(node: &Node) -> Option<Suspect> {
        Some(Suspect {
            role: node.name.clone(),
            body: node.required("body").ok()?,
            site: node.hexadecimal("site")?,
            offset: node.hexadecimal("offset")?,
            safepoint: node.hexadecimal("safepoint"),
            slot: node.required("slot").ok(),
        })
    }

    fn map_lines(&self, root: &Node) -> Option<Vec<String>> {
        let number = self.body.to_string();
        let has_body = |request: &&Node| request.child("body").is_some_and(|body| body.get("number") == Some(&number));
        let request = root.all("request").find(has_body)?;
        let rerun = root.all("recompilation").find(|rerun| rerun.get("request") == request.get("id"))?;
        let maps = rerun.all("pass").find(|pass| pass.get("name") == Some(Stage::StackMaps.name()))?;
        let slot = format!("slot {}:", self.slot?);
        let safepoint = format!(" safepoint {:#x}:", self.safepoint?);
        let wanted = maps.text.lines().filter(|line| line.starts_with(&slot) || line.contains(&safepoint));
        Some(wanted.take(2).map(String::from).collect())
    }
}

//! Reads the data of a page.

use crate::common::Sandbox;
use base64::Engine;
use serde_json::Value;

/// One of the JSON elements of `a.html`. A long one is compressed.
pub fn data(sandbox: &Sandbox, id: &str) -> Value {
    let page = sandbox.read("a.html");
    let (before, rest) = page.split_once(&format!(" id=\"{id}\">")).unwrap();
    let (text, _) = rest.split_once("</script>").unwrap();
    if before.ends_with("type=\"application/json\"") {
        return serde_json::from_str(text).unwrap();
    }
    let compressed = base64::engine::general_purpose::STANDARD.decode(text).unwrap();
    serde_json::from_slice(&miniz_oxide::inflate::decompress_to_vec_zlib(&compressed).unwrap()).unwrap()
}

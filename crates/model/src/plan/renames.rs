//! Objects that a plan destroys, only to create their twins at other addresses.

use serde::{Deserialize, Serialize};

use super::some_of;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Renames {
    /// What would keep them, with addresses from the root module.
    pub moves: Vec<Move>,
    pub ambiguous: Vec<Lookalikes>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub from: String,
    pub to: String,
}

/// Nothing tells which of the destroyed is which of the created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookalikes {
    pub destroyed: Vec<String>,
    pub created: Vec<String>,
}

impl Renames {
    /// As configuration, with an empty line between the blocks.
    pub fn blocks(&self) -> String {
        let block = |Move { from, to }: &Move| format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n");
        self.moves.iter().map(block).collect::<Vec<_>>().join("\n")
    }
}

impl Lookalikes {
    pub fn sentence(&self) -> String {
        let (destroyed, created) = (some_of(&self.destroyed), some_of(&self.created));
        format!(
            "The plan destroys {destroyed} and creates {created}. They are alike, and nothing tells whether one is another."
        )
    }
}

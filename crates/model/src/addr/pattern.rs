//! An address with wildcards. Outside quotes, `*` stands for any run of characters within one name or one key.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{AbsInstance, AddressError, ConfigResource, InstanceKey, Mode, ModuleInstance, Resource};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Pattern {
    text: String,
    modules: Vec<Part>,
    /// The mode, the type and the name. `None` for all that is in those modules.
    resource: Option<(Mode, String, Part)>,
    /// The blocks in which it was found to match an instance, once that is known.
    blocks: Option<BTreeSet<ConfigResource>>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    pattern: String,
    blocks: Option<BTreeSet<ConfigResource>>,
}

#[derive(Clone, Debug, PartialEq)]
struct Part {
    name: String,
    key: Key,
}

#[derive(Clone, Debug, PartialEq)]
enum Key {
    /// No brackets: any key, or none.
    Any,
    Exact(InstanceKey),
    Like(String),
}

fn is_like(glob: &str, text: &str) -> bool {
    let Some((first, rest)) = glob.split_once('*') else { return glob == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |text, piece| Some(text.split_once(piece)?.1))).is_some()
}

impl Key {
    fn admits(&self, key: &InstanceKey) -> bool {
        match (self, key) {
            (Key::Any, _) => true,
            (Key::Exact(own), _) => own == key,
            (Key::Like(_), InstanceKey::None) => false,
            (Key::Like(glob), InstanceKey::Int(index)) => is_like(glob, &index.to_string()),
            (Key::Like(glob), InstanceKey::Str(name)) => is_like(glob, name),
        }
    }
}

impl Pattern {
    /// Whether the text has a `*` outside quotes.
    pub fn is_in(text: &str) -> bool {
        outside_quotes(text).any(|(_, c)| c == '*')
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn contains(&self, addr: &AbsInstance) -> bool {
        let steps = addr.module.steps();
        self.has_names(steps.iter().map(|step| &*step.name), &addr.resource)
            && self.modules.iter().zip(steps).all(|(part, step)| part.key.admits(&step.key))
            && self.resource.as_ref().is_none_or(|(.., name)| name.key.admits(&addr.key))
    }

    /// Whether some instance of the block may match.
    pub fn overlaps(&self, block: &ConfigResource) -> bool {
        self.has_names(block.module.names().iter().map(|name| &**name), &block.resource)
            && self.blocks.as_ref().is_none_or(|blocks| blocks.contains(block))
    }

    pub fn has_keys(&self) -> bool {
        self.parts().any(|part| part.key != Key::Any)
    }

    /// Whether its names reach blocks that its keys then miss, which only the instances can tell.
    pub fn may_overreach(&self) -> bool {
        let has_open_type = self.resource.as_ref().is_some_and(|(_, type_name, _)| type_name.contains('*'));
        self.blocks.is_none() && self.has_keys() && (has_open_type || self.parts().any(|it| it.name.contains('*')))
    }

    pub fn narrow_to(&mut self, blocks: BTreeSet<ConfigResource>) {
        self.blocks = Some(blocks);
    }

    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.modules.iter().chain(self.resource.as_ref().map(|(.., name)| name))
    }

    fn has_names<'a>(&self, calls: impl ExactSizeIterator<Item = &'a str>, resource: &Resource) -> bool {
        let fits = match &self.resource {
            None => calls.len() >= self.modules.len() && resource.mode != Mode::Action,
            Some((mode, type_name, name)) => {
                calls.len() == self.modules.len()
                    && *mode == resource.mode
                    && is_like(type_name, &resource.type_name)
                    && is_like(&name.name, &resource.name)
            }
        };
        fits && self.modules.iter().zip(calls).all(|(part, call)| is_like(&part.name, call))
    }
}

fn outside_quotes(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.char_indices().filter(move |&(_, c)| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        match c {
            '\\' if is_quoted => is_escaped = !was_escaped,
            '"' if !was_escaped => is_quoted = !is_quoted,
            _ => {}
        }
        !is_quoted
    })
}

/// Splits at the dots that are in no brackets.
fn parts(text: &str) -> Result<Vec<Part>, AddressError> {
    let (mut found, mut start, mut is_in_key) = (Vec::new(), 0, false);
    for (at, c) in outside_quotes(text) {
        match c {
            '[' | ']' => is_in_key = c == '[',
            '.' if !is_in_key => found.push(part(&text[std::mem::replace(&mut start, at + 1)..at])?),
            _ => {}
        }
    }
    found.push(part(&text[start..])?);
    Ok(found)
}

fn part(text: &str) -> Result<Part, AddressError> {
    let malformed = || AddressError::new("a pattern is an address with * in names or keys, such as a.* or a.b[prod-*]");
    let (name, key) = match text.split_once('[') {
        None => (text, Key::Any),
        Some((name, rest)) => match rest.strip_suffix(']').ok_or_else(malformed)? {
            key if key.contains('*') && !key.contains(['"', '[', ']']) => (name, Key::Like(key.into())),
            key => {
                let module: ModuleInstance = format!("module.m[{key}]").parse().map_err(|_| malformed())?;
                let [step] = module.steps() else { return Err(malformed()) };
                (name, Key::Exact(step.key.clone()))
            }
        },
    };
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-*".contains(c));
    is_name.then(|| Part { name: name.into(), key }).ok_or_else(malformed)
}

impl FromStr for Pattern {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Pattern, AddressError> {
        let all = parts(text.trim())?;
        let (mut modules, mut rest) = (Vec::new(), &all[..]);
        let is = |part: &Part, word: &str| part.name == word && part.key == Key::Any;
        while let [keyword, call, after @ ..] = rest
            && is(keyword, "module")
        {
            modules.push(call.clone());
            rest = after;
        }
        let of = |mode, type_name: &Part, name: &Part| Some((mode, type_name.name.clone(), name.clone()));
        let any = Part { name: "*".into(), key: Key::Any };
        let resource = match rest {
            [] => None,
            [only] if is(only, "*") => None,
            [keyword, only] if is(keyword, "data") && is(only, "*") => of(Mode::Data, &any, &any),
            [type_name, name] if type_name.key == Key::Any && !is(type_name, "data") => {
                of(Mode::Managed, type_name, name)
            }
            [keyword, type_name, name] if is(keyword, "data") && type_name.key == Key::Any => {
                of(Mode::Data, type_name, name)
            }
            _ => return Err(AddressError::new("a pattern ends in TYPE.NAME, data.TYPE.NAME, module.NAME or *")),
        };
        Ok(Pattern { text: text.trim().into(), modules, resource, blocks: None })
    }
}

impl TryFrom<Stored> for Pattern {
    type Error = AddressError;

    fn try_from(stored: Stored) -> Result<Pattern, AddressError> {
        Ok(Pattern { blocks: stored.blocks, ..stored.pattern.parse()? })
    }
}

impl From<Pattern> for Stored {
    fn from(pattern: Pattern) -> Stored {
        Stored { pattern: pattern.text, blocks: pattern.blocks }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stays_within_one_name_or_key() {
        for (pattern, addr, matches) in [
            ("a.*", "a.b[3]", true),
            ("a.*", "module.m.a.b", false),
            ("a.*", "data.a.b", false),
            ("data.*", "data.a.b", true),
            ("*", "module.m[1].data.a.b", true),
            ("aws_*.web*", "aws_instance.web_1", true),
            ("a.b[*]", "a.b", false),
            ("a.b[*]", "a.b[\"\"]", true),
            ("a.b[1*]", "a.b[12]", true),
            ("a.b[prod-*]", "a.b[\"prod-eu\"]", true),
            ("a.b[prod-*]", "a.b[\"preprod-eu\"]", false),
            ("a.b[*.example.com]", "a.b[\"www.example.com\"]", true),
            ("a.b[a*a]", "a.b[\"a\"]", false),
            ("a.b[a*b*c]", "a.b[\"a-c-b-c\"]", true),
            ("a.*[\"x*\"]", "a.b[\"xy\"]", false),
            ("a.*[\"x.\\\"*]\"]", "a.b[\"x.\\\"*]\"]", true),
            ("module.*", "module.m[0].module.n.a.b", true),
            ("module.*", "a.b", false),
            ("module.m[eu-*].a.b", "module.m[\"eu-1\"].a.b[0]", true),
            ("module.m.*", "module.m[2].a.b", true),
            ("module.m.a.*", "module.m.module.n.a.b", false),
        ] {
            let found = pattern.parse::<Pattern>().unwrap().contains(&addr.parse().unwrap());
            assert_eq!(found, matches, "{pattern} and {addr}");
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for text in ["a*", "a.*.c", "a[*].b", "a.*[x]", "a.b[*", "a..*", "a.b[*][0]", "a.b[\"x\"*]", "*[0]", "a b.*"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
        assert!(!Pattern::is_in(r#"a.b["\"*"]"#) && Pattern::is_in(r#"module.m["\\"].*"#));
    }
}

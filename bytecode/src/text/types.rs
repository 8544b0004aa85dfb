//! Parses the declarations of types: `struct`, `array` and `type`.
//!
//! They may name each other in a circle, and everything else may name them. So they are read before all else, in two
//! rounds. The first gives each its number, and the second reads what it says.

use super::items::{Keyword, Parser};
use super::lexer::{Line, Token};
use crate::{Class, ClassId, Error, Hierarchy, SignatureId, Storage, limits, verify};
use std::collections::HashMap;

/// One line that declares a type.
struct Declaration<'a> {
    line: Line<'a>,
    name: Token<'a>,
    /// Which of the new types of its kind it is, or is another name for.
    index: usize,
    is_new: bool,
}

/// The classes or the signatures, as the first round finds them.
#[derive(Default)]
struct Found<'a> {
    declarations: Vec<Declaration<'a>>,
    indices: HashMap<String, usize>,
    /// By index.
    supertypes: Vec<Option<u32>>,
    /// A signature that is written like an earlier one is the same type, unless it is distinct.
    by_text: HashMap<Vec<String>, usize>,
}

/// An error, with the line that has it.
pub(super) type Mistake<'a> = (Line<'a>, Error);

impl<'a> Found<'a> {
    fn add(&mut self, keyword: Keyword, line: Line<'a>) -> Result<(), Error> {
        let tokens: Vec<Token> = line.tokens().collect();
        let name = tokens[1];
        let supertype = match tokens[2..] {
            [.., word, supertype] if word.text == "extends" => Some(self.supertype(keyword, supertype)?),
            _ => None,
        };
        let mut index = self.supertypes.len();
        if keyword == Keyword::Type && supertype.is_none() && !is_distinct(line) {
            index = *self.by_text.entry(self.types_as_written(&tokens[2..])).or_insert(index);
        }
        if self.indices.insert(name.name()?.into_owned(), index).is_some() {
            return Err(name.error(format!("`{}` is defined twice", name.text)));
        }
        let is_new = index == self.supertypes.len();
        if is_new {
            limits::check("types", index + 1, limits::CLASSES).map_err(|message| name.error(message))?;
            self.supertypes.push(supertype);
        }
        self.declarations.push(Declaration { line, name, index, is_new });
        Ok(())
    }

    fn supertype(&self, keyword: Keyword, name: Token) -> Result<u32, Error> {
        match self.indices.get(&*name.name()?) {
            Some(&index) => Ok(index as u32),
            None => Err(name.error(format!("there is no {keyword} above called `{}`", name.text))),
        }
    }

    /// Without the names of parameters, and with one word for all the names of a signature above.
    fn types_as_written(&self, tokens: &[Token]) -> Vec<String> {
        let mut words: Vec<String> = Vec::new();
        for token in tokens {
            let follows_ref = words.last().is_some_and(|last| last == "ref");
            match self.indices.get(token.text) {
                _ if token.text == ":" => _ = words.pop(),
                Some(index) if follows_ref => words.push(index.to_string()),
                _ => words.push(token.text.into()),
            }
        }
        words
    }
}

/// Whether a `type` line ends in that word, which could also be the name of its last result's type.
fn is_distinct(line: Line) -> bool {
    let tokens: Vec<&str> = line.tokens().map(|token| token.text).collect();
    tokens.ends_with(&["distinct"]) && !tokens.ends_with(&["ref", "distinct"])
}

impl<'a> Parser<'a> {
    /// Declares the types among `lines`, and goes on after a mistake.
    pub fn declare_types(&mut self, lines: impl Iterator<Item = Line<'a>>) -> Vec<Mistake<'a>> {
        let mut mistakes = Vec::new();
        let mut note =
            |line: Line<'a>, outcome: Result<(), Error>| mistakes.extend(outcome.err().map(|error| (line, error)));

        let mut signatures = Found::default();
        let mut classes = Found::default();
        for line in lines {
            match Keyword::of(line) {
                Some(_) if line.tokens().nth(1).is_none() => {}
                Some(keyword @ Keyword::Type) => note(line, signatures.add(keyword, line)),
                Some(keyword @ (Keyword::Struct | Keyword::Array)) => note(line, classes.add(keyword, line)),
                _ => {}
            }
        }

        let (signature_tree, signature_numbers) = Hierarchy::number(&signatures.supertypes);
        let (class_tree, class_numbers) = Hierarchy::number(&classes.supertypes);
        self.declared.signature_tree = signature_tree;
        self.declared.class_tree = class_tree;
        self.declared.signatures.resize_with(signature_numbers.len(), Default::default);
        self.declared.classes.resize_with(class_numbers.len(), Default::default);
        let signature_id = |declaration: &Declaration| SignatureId(signature_numbers[declaration.index]);
        let class_id = |declaration: &Declaration| ClassId(class_numbers[declaration.index]);
        for each in &signatures.declarations {
            note(each.line, self.types.define(each.name, signature_id(each)).map(drop));
        }
        for each in &classes.declarations {
            note(each.line, self.name_class(each, class_id(each)));
        }

        for each in &signatures.declarations {
            note(each.line, self.read_signature(each, signature_id(each)));
        }
        self.declared.distinct.sort_unstable();
        let mut fields = 0;
        for each in &classes.declarations {
            note(each.line, self.read_class(each.line, class_id(each)));
            fields += self.declared.class(class_id(each)).fields.len();
            if let Err(message) = limits::check("fields in all", fields, limits::ALL_FIELDS) {
                note(each.line, Err(each.name.error(message)));
                break;
            }
        }

        // Only now is it known what is a subtype of what.
        for each in &signatures.declarations {
            note(each.line, self.check_signature(signature_id(each)).map_err(|message| each.name.error(message)));
        }
        for each in &classes.declarations {
            note(each.line, self.check_class(class_id(each)).map_err(|message| each.name.error(message)));
        }
        // What follows from a line's first mistake is left out.
        mistakes.sort_by_key(|(line, _)| line.number);
        mistakes.dedup_by_key(|(line, _)| line.number);
        mistakes
    }

    fn name_class(&mut self, declaration: &Declaration<'a>, id: ClassId) -> Result<(), Error> {
        let token = declaration.name;
        let name = self.classes.define(token, id)?;
        if Class::is_reserved(&name) || self.types.get(token).is_some() {
            return Err(token.error(format!("`{name}` is the name of another type")));
        }
        let is_array = Keyword::of(declaration.line) == Some(Keyword::Array);
        self.declared.classes[id.index()] = Class { name, is_array, fields: Vec::new() };
        Ok(())
    }

    /// `type NAME(TYPES) -> TYPES [distinct | extends NAME]`
    fn read_signature(&mut self, declaration: &Declaration<'a>, id: SignatureId) -> Result<(), Error> {
        let mut line = after_name(declaration.line);
        let signature = self.signature(&mut line)?;
        let is_distinct = line.eat("distinct") || skip_supertype(&mut line);
        if declaration.is_new {
            if is_distinct || *self.signature_ids.entry(signature.clone()).or_insert(id) != id {
                self.declared.distinct.push(id);
            }
            self.declared.signatures[id.index()] = signature;
        }
        line.finish()
    }

    /// `struct NAME(FIELDS) [extends NAME]` or `array NAME(ELEMENT) [extends NAME]`
    fn read_class(&mut self, line: Line<'a>, id: ClassId) -> Result<(), Error> {
        let mut line = after_name(line);
        let mut class = self.declared.class(id).clone();
        let example = if class.is_array { "array Ints(i64)" } else { "struct Circle(radius: f64) extends Shape" };
        let second = line.tokens().nth(2).map_or("", |token| token.text);
        if line.peek().text != "("
            || (class.is_array && second == ":")
            || (!class.is_array && matches!(second, "," | ")"))
        {
            return Err(line.peek().error(format!("this is written as in `{example}`")));
        }
        if class.is_array {
            line.expect("(")?;
            let is_mutable = !line.eat("const");
            class.push(String::new(), self.storage(&mut line)?, is_mutable);
            line.expect(")")?;
        } else {
            if let Some(supertype) = self.declared.class_tree.supertype(id.0) {
                class.fields.clone_from(&self.declared.classes[supertype as usize].fields);
            }
            self.read_fields(&mut line, &mut class)?;
        }
        self.declared.classes[id.index()] = class;
        skip_supertype(&mut line);
        line.finish()
    }

    /// `([const] NAME: TYPE, ...)`. An inherited field that is named again keeps its place, and gets the new type.
    fn read_fields(&self, line: &mut Line<'a>, class: &mut Class) -> Result<(), Error> {
        let mut inherited: HashMap<String, usize> =
            class.fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        let mut named = super::items::Names::default();
        line.parenthesised(|line| {
            let is_const = line.tokens().nth(1).is_some_and(|second| second.text != ":") && line.eat("const");
            let token = line.next();
            let name = named.define(token, ())?;
            if name.contains('.') {
                return Err(token.error("the name of a field has no dot"));
            }
            line.expect(":")?;
            let storage = self.storage(line)?;
            match inherited.remove(&name) {
                Some(index) => {
                    class.fields[index].storage = storage;
                    class.fields[index].is_mutable = !is_const;
                }
                None => class.push(name, storage, !is_const),
            }
            limits::check("fields", class.fields.len(), limits::FIELDS).map_err(|message| token.error(message))
        })?;
        Ok(())
    }

    fn storage(&self, line: &mut Line<'a>) -> Result<Storage, Error> {
        if line.eat("i8") {
            Ok(Storage::I8)
        } else if line.eat("i16") {
            Ok(Storage::I16)
        } else {
            self.ty(line).map(Storage::Value)
        }
    }

    fn check_signature(&self, id: SignatureId) -> Result<(), String> {
        let declared = &self.declared;
        let Some(supertype) = declared.signature_tree.supertype(id.0) else { return Ok(()) };
        verify::subsignature(declared, &declared.signatures[id.index()], &declared.signatures[supertype as usize])
    }

    fn check_class(&self, id: ClassId) -> Result<(), String> {
        let declared = &self.declared;
        let Some(supertype) = declared.class_tree.supertype(id.0) else { return Ok(()) };
        verify::subclass(declared, declared.class(id), declared.class(ClassId(supertype)))
    }
}

fn after_name(mut line: Line) -> Line {
    let _keyword = line.next();
    let _name = line.next();
    line
}

/// The first round has read it. Returns whether there is one.
fn skip_supertype(line: &mut Line) -> bool {
    line.eat("extends") && line.next().name().is_ok()
}

//! Parses a file's top-level items.

use super::lexer::{Kind, Line, Token};
use super::{VERSION, literal, vector};
use crate::{
    ClassId, Data, Declarations, Element, Entries, Entry, Error, Export, Global, GlobalId, HOST_MODULE, Import, Limits,
    Method, MethodId, Parts, RefType, Segment, Signature, SignatureId, Space, StandardHost, Table, TableId, Tag, TagId,
    Type, Value, limits, suggestion, verify,
};
use std::borrow::Cow;
use std::collections::HashMap;
use strum::VariantNames;

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Keyword {
    Version,
    Const,
    Type,
    Struct,
    Array,
    Memory,
    Data,
    Global,
    Table,
    Elem,
    Tag,
    Import,
    Method,
    Export,
    Start,
    Args,
}

impl Keyword {
    /// Keywords are not reserved: `start:` is a label and `data = 1` an assignment.
    pub fn of(mut line: Line) -> Option<Keyword> {
        line.next().text.parse().ok().filter(|_| !matches!(line.peek().text, "=" | ":" | ","))
    }
}

/// The names of one kind of item.
pub(super) struct Names<'a, T>(HashMap<Cow<'a, str>, T>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Names(HashMap::new())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    pub fn define(&mut self, token: Token<'a>, value: T) -> Result<String, Error> {
        let name = token.name()?;
        match self.0.insert(name.clone(), value) {
            None => Ok(name.into_owned()),
            Some(_) => Err(token.error(format!("`{name}` is defined twice"))),
        }
    }

    pub fn get(&self, token: Token) -> Option<T> {
        self.by_name(&token.name().ok()?)
    }

    pub fn by_name(&self, name: &str) -> Option<T> {
        self.0.get(name).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| &**name)
    }

    pub fn find(&self, token: Token, what: &str) -> Result<T, Error> {
        self.0.get(&*token.name()?).copied().ok_or_else(|| {
            let hosts = StandardHost::VARIANTS.iter().copied().filter(|_| what == "method");
            let hint = suggestion(token.text, self.all().chain(hosts));
            token.error(format!("there is no {what} `{}`{hint}", token.text))
        })
    }
}

#[derive(Default)]
pub(super) struct Parser<'a> {
    pub declared: Declarations,
    pub parts: Parts,
    /// If the file states one.
    pub version: Option<u32>,
    /// Those that are not distinct.
    pub signature_ids: HashMap<Signature, SignatureId>,
    /// The text of each named number.
    constants: HashMap<String, String>,
    methods: Names<'a, MethodId>,
    exports: Names<'a, ()>,
    pub types: Names<'a, SignatureId>,
    pub classes: Names<'a, ClassId>,
    pub globals: Names<'a, GlobalId>,
    pub tables: Names<'a, u32>,
    pub tags: Names<'a, TagId>,
    pub data: Names<'a, u32>,
    pub elements: Names<'a, u32>,
}

impl<'a> Parser<'a> {
    /// Declares an item. Returns what is left for [`Parser::resolve`], if the item refers to others.
    pub fn declare(&mut self, keyword: Keyword, mut line: Line<'a>) -> Result<Option<Line<'a>>, Error> {
        let first = line.next();
        let within =
            |what: &str, count: usize, limit: usize| limits::check(what, count + 1, limit).map_err(|m| first.error(m));
        let named = line;
        match keyword {
            Keyword::Version => {
                let token = line.next();
                let version = self.count(token)?;
                self.version = Some(version);
                if !(1..=VERSION).contains(&version) {
                    return Err(token.error(format!("this build reads `.bc` files up to version {VERSION}")));
                }
            }
            Keyword::Const => {
                let name = line.next();
                line.expect("=")?;
                let value = self.literal(line.next())?.into_owned();
                if self.constants.insert(name.name()?.into_owned(), value).is_some() {
                    return Err(name.error(format!("`{}` is defined twice", name.text)));
                }
            }
            // `declare_types` has read these, unless they have no name.
            Keyword::Type | Keyword::Struct | Keyword::Array => return line.next().name().map(|_| None),
            Keyword::Memory if self.declared.memory.is_some() => return Err(first.error("a program has one memory")),
            Keyword::Memory => {
                self.declared.memory = Some(self.size(&mut line, "pages of memory", limits::MEMORY_PAGES)?)
            }
            Keyword::Data => self.data_segment(&mut line)?,
            Keyword::Global => {
                within("globals", self.declared.globals.len(), limits::GLOBALS)?;
                let is_const = line.tokens().nth(1).is_some_and(|second| second.text != ":") && line.eat("const");
                let name = self.globals.define(line.next(), GlobalId::new(self.declared.globals.len()))?;
                line.expect(":")?;
                let ty = self.ty(&mut line)?;
                let mut global = Global { is_const, ..Global::new(name, Value::from_bits(ty, 0)) };
                if line.eat("=") {
                    if ty == Type::V128 && vector::begins(line) {
                        global.initial_vector = vector::read(&mut line, |lane| Ok(self.literal(lane)?.into_owned()))?;
                    } else if matches!(ty, Type::Ref(_)) && line.peek().text != "null" {
                        return Err(line
                            .peek()
                            .error("a reference in a global starts as null: set it in a `start` method"));
                    } else {
                        global.initial = self.value(line.next(), ty)?;
                    }
                }
                self.declared.globals.push(global);
            }
            Keyword::Table => {
                within("tables", self.declared.tables.len(), limits::TABLES)?;
                let name = self.tables.define(line.next(), self.declared.tables.len() as u32)?;
                if line.eat("=") {
                    let size = line.list(|line| line.next().name())?.len() as u32;
                    self.declare_segment(named.peek(), Type::I32)?;
                    self.declared.tables.push(Table {
                        name,
                        limits: Limits { min: size, max: Some(size) },
                        entries: Entries::Methods,
                    });
                    return Ok(Some(named));
                }
                let limits = self.size(&mut line, "table entries", limits::TABLE_ENTRIES)?;
                let entries = match self.entry_type(&mut line)? {
                    Some(to) => Entries::References(to),
                    None if line.eat("opaque") => Entries::Opaque,
                    None => Entries::Methods,
                };
                self.declared.tables.push(Table { name, limits, entries });
            }
            Keyword::Tag => {
                within("tags", self.declared.tags.len(), limits::TAGS)?;
                let name = self.tags.define(line.next(), TagId::new(self.declared.tags.len()))?;
                let Signature { params: payload, results } = self.signature(&mut line)?;
                if !results.is_empty() {
                    return Err(first.error("a tag has no results"));
                }
                self.declared.tags.push(Tag { name, payload });
            }
            Keyword::Elem => {
                let name = line.next();
                let entry = self.entry_type(&mut line)?.map_or(Type::I32, Type::Ref);
                self.declare_segment(name, entry)?;
                return Ok(Some(named));
            }
            Keyword::Import | Keyword::Method => {
                within("methods", self.declared.methods.len(), limits::METHODS)?;
                let name = self.methods.define(line.next(), MethodId::new(self.declared.methods.len()))?;
                let signature = self.method_signature(&mut line)?;
                let import = match keyword {
                    Keyword::Import if line.eat("from") => {
                        Some(Import { module: line.next().name()?.into(), field: line.next().name()?.into() })
                    }
                    Keyword::Import => Some(Import { module: HOST_MODULE.into(), field: name.clone() }),
                    _ => None,
                };
                self.declared.methods.push(Method { name: name.into(), signature, import });
            }
            Keyword::Args => {
                let argument = |token: Token| {
                    if token.kind == Kind::Number { Ok(token.text.into()) } else { token.name().map(String::from) }
                };
                self.parts.default_args = line.rest(|line| argument(line.next()))?;
            }
            Keyword::Export | Keyword::Start => return Ok(Some(named)),
        }
        line.finish().map(|()| None)
    }

    pub fn resolve(&mut self, keyword: Keyword, mut line: Line<'a>) -> Result<(), Error> {
        let name = line.next();
        match keyword {
            Keyword::Start => self.parts.start = Some(self.method(name)?),
            Keyword::Export => {
                let name = self.exports.define(name, ())?;
                let kind = line.next();
                let export = match kind.text {
                    "method" => Export::Method(self.method(line.next())?),
                    "global" => Export::Global(self.globals.find(line.next(), "global")?),
                    _ => return Err(kind.unexpected("`method` or `global`")),
                };
                self.parts.exports.push((name, export));
            }
            _ => {
                let ty = self.entry_type(&mut line)?.map_or(Type::I32, Type::Ref);
                let at = if keyword == Keyword::Table {
                    Some((TableId(self.tables.find(name, "table")?), 0))
                } else if line.eat("in") {
                    let table = TableId(self.tables.find(line.next(), "table")?);
                    line.expect("at")?;
                    Some((table, self.count(line.next())?))
                } else {
                    None
                };
                line.expect("=")?;
                let items = line.rest(|line| self.entry(line, ty))?;
                self.parts.elements.push(Element { at, items });
            }
        }
        line.finish()
    }

    fn declare_segment(&mut self, token: Token<'a>, entry: Type) -> Result<(), Error> {
        let name = self.elements.define(token, self.declared.elements.len() as u32)?;
        self.declared.elements.push(Segment { name, entry });
        Ok(())
    }

    /// `of ref NAME`, if that comes next.
    fn entry_type(&self, line: &mut Line) -> Result<Option<RefType>, Error> {
        if !line.eat("of") {
            return Ok(None);
        }
        line.expect("ref")?;
        self.ref_type(line.next()).map(Some)
    }

    /// `null`, a method, or `global NAME`, in a segment of this type.
    fn entry(&mut self, line: &mut Line<'a>, ty: Type) -> Result<Entry, Error> {
        let first = line.next();
        let entry = match first.text {
            "null" => Entry::Null,
            "global" if line.peek().name().is_ok() => Entry::Global(self.globals.find(line.next(), "global")?),
            _ => Entry::Method(self.method(first)?),
        };
        verify::entry(&self.declared, entry, ty).map_err(|message| first.error(message))?;
        Ok(entry)
    }

    /// `NAME [at ADDRESS] "bytes"...`, which also defines the constants `NAME.len` and `NAME.at`.
    fn data_segment(&mut self, line: &mut Line<'a>) -> Result<(), Error> {
        let name = self.data.define(line.next(), self.declared.data.len() as u32)?;
        let at = if line.eat("at") { Some(self.count(line.next())?) } else { None };
        let mut bytes = Vec::new();
        while line.peek().kind == Kind::String {
            bytes.extend(line.next().bytes()?);
        }
        self.constants.insert(format!("{name}.len"), bytes.len().to_string());
        self.constants.extend(at.map(|at| (format!("{name}.at"), at.to_string())));
        self.declared.data.push(name);
        self.parts.data.push(Data { at, bytes });
        Ok(())
    }

    /// `MIN [max MAX]`
    fn size(&self, line: &mut Line, what: &str, limit: usize) -> Result<Limits, Error> {
        let span = line.span();
        let min = self.count(line.next())?;
        let size = Limits { min, max: if line.eat("max") { Some(self.count(line.next())?) } else { None } };
        verify::size(what, size, limit).map(|()| size).map_err(|message| Error::at(span, message))
    }

    /// `SIGNATURE [as TYPE]`
    fn method_signature(&mut self, line: &mut Line) -> Result<SignatureId, Error> {
        let signature = self.signature(line)?;
        if !line.eat("as") {
            return Ok(self.intern(signature));
        }
        let name = line.next();
        let id = self.types.find(name, "type above called")?;
        if self.declared.signatures[id.index()] == signature {
            Ok(id)
        } else {
            Err(name.error("the signatures differ"))
        }
    }

    fn intern(&mut self, signature: Signature) -> SignatureId {
        *self.signature_ids.entry(signature).or_insert_with_key(|signature| {
            self.declared.signatures.push(signature.clone());
            SignatureId::new(self.declared.signatures.len() - 1)
        })
    }

    /// The method that `token` names. A standard host function is declared by its first use.
    pub fn method(&mut self, token: Token<'a>) -> Result<MethodId, Error> {
        if let (None, Ok(host)) = (self.methods.get(token), token.text.parse::<StandardHost>()) {
            let name = self.methods.define(token, MethodId::new(self.declared.methods.len()))?;
            let signature = self.intern(host.signature());
            let import = Some(Import { module: HOST_MODULE.into(), field: name.clone() });
            self.declared.methods.push(Method { name: name.into(), signature, import });
        }
        self.methods.find(token, "method")
    }

    /// The number of the item that has this name.
    pub fn item(&mut self, space: Space, name: Token<'a>) -> Result<u32, Error> {
        Ok(match space {
            Space::Method => self.method(name)?.0,
            Space::Signature => self.types.find(name, "type")?.0,
            Space::Global => self.globals.find(name, "global")?.0,
            Space::Table => self.tables.find(name, "table")?,
            Space::Tag => self.tags.find(name, "tag")?.0,
            Space::Data => self.data.find(name, "data segment")?,
            Space::Element => self.elements.find(name, "element segment")?,
            Space::Class => self.classes.find(name, "struct or array")?.0,
        })
    }

    /// Up to version 2, a caught exception is an `i32`. A file that states no version may be that old.
    pub fn catches_numbers(&self) -> bool {
        self.version.is_none_or(|version| version <= 2)
    }

    pub fn has_method(&self, token: Token) -> bool {
        self.methods.get(token).is_some() || token.text.parse::<StandardHost>().is_ok()
    }

    /// An assignment to such a name would make a register that hides it. `local` can still ask for that.
    pub fn check_is_free(&self, token: Token) -> Result<(), Error> {
        let name = token.text;
        if self.globals.get(token).is_some() {
            Err(token.error(format!(
                "`{name}` is a global: write it with `global.set {name}, x`, or declare a `local` of that name"
            )))
        } else if self.constants.contains_key(name) {
            Err(token.error(format!("`{name}` is a constant")))
        } else {
            Ok(())
        }
    }

    /// The text of a number, a character or a named constant.
    pub fn literal<'t>(&'t self, token: Token<'t>) -> Result<Cow<'t, str>, Error> {
        match token.kind {
            Kind::Number => Ok(token.text.into()),
            Kind::Char => match token.bytes()?[..] {
                [byte] => Ok(byte.to_string().into()),
                _ => Err(token.error("a character must be one byte")),
            },
            Kind::Word | Kind::String => self.constants.get(&*token.name()?).map(Cow::from).ok_or_else(|| {
                let name = token.text;
                token.error(if self.globals.get(token).is_some() {
                    format!("`{name}` is a global: read it first, as in `x = global.get {name}`")
                } else if name
                    .strip_suffix(".at")
                    .is_some_and(|data| self.declared.data.iter().any(|known| known == data))
                {
                    "this data has no address: declare it with `at ADDRESS`".into()
                } else if token.kind == Kind::String {
                    "a string is not a value: put it in memory with `data text at 0 \"...\"`, and pass its address \
                     and length, as in `call write_string(text.at, text.len)`"
                        .into()
                } else {
                    format!("`{name}` is neither a constant nor a register that is assigned above")
                })
            }),
            _ => Err(token.unexpected("a value")),
        }
    }

    pub fn value(&self, token: Token, ty: Type) -> Result<Value, Error> {
        if token.text == "null" && !self.constants.contains_key("null") && !matches!(ty, Type::Ref(_)) {
            return Err(token.error(format!("expected {ty}, found `null`")));
        }
        if token.text == "null" && matches!(ty, Type::Ref(_)) {
            return Ok(Value::from_bits(ty, 0));
        }
        literal::parse_value(&self.literal(token)?, ty).map_err(|message| token.error(message))
    }

    /// A size, an address or an offset.
    pub fn count(&self, token: Token) -> Result<u32, Error> {
        if self.literal(token)?.starts_with('-') {
            return Err(token.error("this number cannot be negative"));
        }
        Ok(self.value(token, Type::I32)?.bits() as u32)
    }

    /// `i32` and the like, or `ref NAME`.
    pub fn ty(&self, line: &mut Line) -> Result<Type, Error> {
        let token = line.next();
        if token.text == "ref" {
            return self.ref_type(line.next()).map(Type::Ref);
        }
        token.text.parse().map_err(|_| match self.ref_type(token) {
            Ok(_) => token.error(format!("a reference has the type `ref {}`", token.text)),
            Err(_) => token.unexpected("a type (i32, i64, f32, f64, v128 or `ref NAME`)"),
        })
    }

    /// For a message. A signature has the name that this file gives it, or else is spelt out.
    pub fn show(&self, ty: Type) -> String {
        let Type::Ref(RefType::Method(id)) = ty else { return self.declared.show(ty).to_string() };
        match self.types.all().filter(|name| self.types.by_name(name) == Some(id)).min() {
            Some(name) => format!("ref {name}"),
            None => format!(
                "a reference to a method {}",
                self.declared.show_signature(&self.declared.signatures[id.index()])
            ),
        }
    }

    pub fn ref_type(&self, token: Token) -> Result<RefType, Error> {
        let name = token.name()?;
        let class = self.classes.get(token).map(RefType::Class);
        let signature = self.types.get(token).map(RefType::Method);
        RefType::built_in(&name).or(class).or(signature).ok_or_else(|| {
            if token.text == "null" {
                return token.error("every reference may be null, so leave this word out");
            }
            let known = self.classes.all().chain(self.types.all()).chain(RefType::BUILT_IN.map(|(name, _)| name));
            token.error(format!("there is no struct, array or type `{name}`{}", suggestion(&name, known)))
        })
    }

    /// `(a: i32, i64) -> f64, f64`. Parameters' names are left to the body's parser.
    pub fn signature(&self, line: &mut Line) -> Result<Signature, Error> {
        let span = line.span();
        let params = line.parenthesised(|line| {
            let mut after_name = *line;
            after_name.next();
            if after_name.eat(":") {
                *line = after_name;
            }
            self.ty(line)
        })?;
        let results = if line.eat("->") { line.list(|line| self.ty(line))? } else { Vec::new() };
        let signature = Signature { params, results };
        verify::signature(&signature).map_err(|message| Error::at(span, message))?;
        Ok(signature)
    }
}

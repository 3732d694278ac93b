//! What happens to a script before it is parsed: `INCLUDE`, `SET` and `@variables`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longshore_plugin_api::Roots;

use super::cursor::Cursor;
use super::lexer::{Kind, Text, Token, lex, nest};
use super::{Mistake, Parsed, Place};
use crate::fault::{Fault, Result};
use crate::job::{JobText, Surroundings};

/// The most that a script may grow to: in files, and in bytes counted once for each use.
const MOST_FILES: usize = 100;
const MOST_BYTES: usize = 16 << 20;
/// What a token counts for beside its text.
const TOKEN_SIZE: usize = 16;

/// By name in lower case.
#[derive(Default)]
pub struct Values {
    /// From outside the script, which outranks `SET`.
    given: BTreeMap<String, Vec<Token>>,
    set: BTreeMap<String, Vec<Token>>,
}

impl Values {
    /// The service's variables, then those of `-v` files, then those of `-u`.
    pub fn given(around: &Surroundings) -> Result<Self> {
        let mut values = Self::default();
        around.variables.iter().for_each(|(name, value)| values.give_plain(name, value));
        for file in &around.script_variable_files {
            // Its lines are not shown, since they may hold passwords.
            values.give(file.as_str()).map_err(|mistake| {
                let line = file.as_str()[..mistake.at.offset].matches('\n').count() + 1;
                Fault::job(format!("{}:{line}: expected Name = 'value'", file.path.display()))
            })?;
        }
        for flag in &around.script_variable_flags {
            let pairs: Option<Vec<_>> = flag.split(',').map(|pair| pair.split_once('=')).collect();
            match flag.split_once('=') {
                Some(_) if flag.contains('\'') && values.give(flag).is_ok() => {}
                Some((_, value)) if value.trim_start().starts_with(['\'', '[']) => {
                    return Err(
                        Fault::job("a -u cannot be read").advise("Write -u \"A='x', B=1\".")
                    );
                }
                Some(pair) => pairs
                    .unwrap_or(vec![pair])
                    .iter()
                    .for_each(|(name, value)| values.give_plain(name, value.trim())),
                None => {
                    return Err(
                        Fault::job("a -u has no equals sign").advise("Write -u \"A='x', B=1\".")
                    );
                }
            }
        }
        Ok(values)
    }

    fn give_plain(&mut self, name: &str, value: &str) {
        let is_number = value.parse::<u64>().is_ok_and(|number| number.to_string() == value);
        let at = Place::START;
        let kind =
            if is_number { Kind::Number(value.into()) } else { Kind::Text(Text::new(value, at)) };
        self.given.insert(name.trim().to_lowercase(), vec![Token { kind, at }]);
    }

    fn give(&mut self, assignments: &str) -> Parsed<()> {
        let tokens = lex(assignments, |offset| Place::START.after(offset))?;
        let (mut cursor, mut read) = (Cursor::new(&tokens, Place::START), Vec::new());
        loop {
            while cursor.eat_any(&[",", ";"]) {}
            if cursor.is_done() {
                self.given.extend(read);
                return Ok(());
            }
            let (name, value) = assignment(&mut cursor)?;
            let value = value.iter().map(|token| match &token.kind {
                Kind::Word(word) => {
                    Token { kind: Kind::Text(Text::new(word, token.at)), at: token.at }
                }
                _ => token.clone(),
            });
            read.push((name, value.collect()));
        }
    }

    /// The variable's tokens. Those from outside the script seem to stand `at` its use.
    pub fn get(&self, name: &str, at: Place) -> Option<Vec<Token>> {
        let (name, at) = (name.to_lowercase(), at.pinned());
        let moved = |token: &Token| match &token.kind {
            Kind::Text(text) => Token { kind: Kind::Text(Text::new(&text.value, at)), at },
            kind => Token { kind: kind.clone(), at },
        };
        let given = self.given.get(&name).map(|tokens| tokens.iter().map(moved).collect());
        given.or_else(|| self.set.get(&name).cloned())
    }

    /// The variable as an attribute's value.
    pub fn texts(&self, name: &str, at: Place) -> Option<Parsed<Vec<Text>>> {
        self.get(name, at).map(|tokens| Cursor::new(&nest(tokens)?, at).texts())
    }
}

/// `Name = value`, where the value ends by itself.
fn assignment<'a>(cursor: &mut Cursor<'a>) -> Parsed<(String, &'a [Token])> {
    let name = cursor.name("a variable's name")?.to_lowercase();
    cursor.expect("=")?;
    let start = cursor.rest;
    loop {
        let wallet = matches!(cursor.kind(), Some(Kind::Template(name)) if name == "TDWALLET");
        if wallet || cursor.sees(&["["]) {
            let close = if wallet { ")" } else { "]" };
            cursor.until(&[close]);
            cursor.expect(close)?;
        } else if matches!(cursor.kind(), None | Some(Kind::Sign(_))) {
            return Err(cursor.expected("a value"));
        } else {
            cursor.take();
        }
        if !cursor.eat("||") {
            return Ok((name, &start[..start.len() - cursor.rest.len()]));
        }
    }
}

pub struct Expander<'a> {
    pub files: &'a mut Vec<JobText>,
    pub values: Values,
    pub roots: Roots,
    /// The files that are being read, outermost first.
    pub open: Vec<PathBuf>,
    pub size: usize,
}

impl Expander<'_> {
    /// Adds the tokens of the last of `files`. `folder` is where its includes start.
    pub fn expand(&mut self, folder: &Path, out: &mut Vec<Token>) -> Parsed<()> {
        let start = Place { file: self.files.len() - 1, ..Place::START };
        let tokens = lex(self.files[start.file].as_str(), |offset| start.after(offset))?;
        let mut cursor = Cursor::new(&tokens, start);
        while !cursor.is_done() {
            let at = cursor.at();
            let names_a_value = cursor.rest.get(2).is_some_and(|token| token.is("="));
            let names_a_file = matches!(
                cursor.rest.get(1).map(|it| &it.kind),
                Some(Kind::Text(_) | Kind::Variable(_))
            );
            if names_a_value && cursor.eat("SET") {
                let (name, value) = assignment(&mut cursor)?;
                let value = self.replace(value)?;
                self.values.set.insert(name, value);
                cursor.eat(";");
            } else if names_a_file && cursor.eat("INCLUDE") {
                let length = 1 + 2 * cursor.rest[1..]
                    .chunks_exact(2)
                    .take_while(|pair| pair[0].is("||"))
                    .count();
                let name = self.replace(cursor.rest.split_off(..length).unwrap_or_default())?;
                self.include(&folder.join(Cursor::new(&name, at).text()?.value), at, out)?;
                cursor.eat(";");
            } else {
                out.extend(self.replace(cursor.rest.split_off(..1).unwrap_or_default())?);
            }
        }
        Ok(())
    }

    fn include(&mut self, path: &Path, at: Place, out: &mut Vec<Token>) -> Parsed<()> {
        let refuse = |why: String| Mistake::new(at, why);
        let text =
            JobText::read_within(path, &self.roots).map_err(|fault| refuse(fault.message))?;
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&real) {
            return Err(refuse(format!("{} includes itself", path.display())));
        }
        if self.files.len() == MOST_FILES {
            return Err(refuse(format!("a script may include at most {MOST_FILES} files")));
        }
        self.files.push(text);
        self.open.push(real);
        self.expand(path.parent().unwrap_or(path), out)?;
        self.open.pop();
        Ok(())
    }

    fn replace(&mut self, tokens: &[Token]) -> Parsed<Vec<Token>> {
        let mut replaced = Vec::new();
        for token in tokens {
            let value = match &token.kind {
                Kind::Variable(name) => self.values.get(name, token.at).ok_or_else(|| {
                    let why = format!("the variable {name} has no value; give it with -u \"{name}='…'\", -v FILE or SET");
                    Mistake::new(token.at, why)
                })?,
                _ => vec![token.clone()],
            };
            let size = |token: &Token| match &token.kind {
                Kind::Text(Text { value, .. })
                | Kind::Word(value)
                | Kind::Name(value)
                | Kind::Number(value) => value.len(),
                Kind::Variable(name) | Kind::Template(name) | Kind::Field(name) => name.len(),
                _ => 0,
            };
            self.size += value.iter().map(|token| TOKEN_SIZE + size(token)).sum::<usize>();
            if self.size > MOST_BYTES {
                return Err(Mistake::new(
                    token.at,
                    "variables and includes make the script larger than 16 MiB",
                ));
            }
            replaced.extend(value);
        }
        Ok(replaced)
    }
}

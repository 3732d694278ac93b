//! What happens to a script before it is parsed: `INCLUDE`, `SET` and `@variables`.

use super::cursor::Cursor;
use super::lexer::{Kind, Text, Token, lex, nest};
use super::{MOST_BYTES, Mistake, Parsed, Place};
use longshore_job::{JobText, Surroundings};
use longshore_model::fault::{Fault, Result};
use longshore_plugin_api::Roots;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 100;
/// What a token counts for beside its text.
const TOKEN_SIZE: usize = 16;

/// By name in lower case.
#[derive(Default)]
pub struct Values {
    /// From outside the script, which outranks `SET`.
    given: BTreeMap<String, Vec<Token>>,
    set: BTreeMap<String, Vec<Token>>,
    /// How each was spelled, and where it came from. The service's are left out.
    pub origins: BTreeMap<String, (String, Origin)>,
    /// The spelling of each that the script has asked for, with a value or without.
    pub asked: RefCell<BTreeMap<String, String>>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Flag,
    File,
    Set(Place),
}

impl Values {
    /// The service's variables, then those of `-v` files, then those of `-u`.
    pub fn given(around: &Surroundings) -> Result<Self> {
        let mut values = Self::default();
        around.variables.iter().for_each(|(name, value)| values.give_plain(name, value));
        values.origins.clear();
        for file in &around.script_variable_files {
            // Its lines are not shown, since they may hold passwords.
            values.give(file.as_str(), Origin::File).map_err(|mistake| {
                let line = file.as_str()[..mistake.at.offset].matches('\n').count() + 1;
                Fault::job(format!("{}:{line}: expected Name = 'value'", file.path.display()))
            })?;
        }
        for flag in &around.script_variable_flags {
            let pairs: Option<Vec<_>> = flag.split(',').map(|pair| pair.split_once('=')).collect();
            match flag.split_once('=') {
                Some(_) if flag.contains('\'') && values.give(flag, Origin::Flag).is_ok() => {}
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
        self.origins.insert(name.trim().to_lowercase(), (name.trim().into(), Origin::Flag));
        self.given.insert(name.trim().to_lowercase(), vec![Token { kind, at }]);
    }

    fn give(&mut self, assignments: &str, origin: Origin) -> Parsed<()> {
        let tokens = lex(assignments, |offset| Place::START.after(offset))?;
        let (mut cursor, mut read) =
            (Cursor::new(&tokens, Place::START), Vec::<(String, _)>::new());
        loop {
            while cursor.eat_any(&[",", ";"]) {}
            if cursor.is_done() {
                for (name, value) in read {
                    self.given.insert(name.to_lowercase(), value);
                    self.origins.insert(name.to_lowercase(), (name, origin));
                }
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
        let code = name.strip_prefix("sql:");
        let (name, at) = (self.ask(code.unwrap_or(name)), at.pinned(code.is_none()));
        let moved = |token: &Token| match &token.kind {
            Kind::Text(text) => Token { kind: Kind::Text(Text::new(&text.value, at)), at },
            kind => Token { kind: kind.clone(), at },
        };
        let given = self.given.get(&name).map(|tokens| tokens.iter().map(moved).collect());
        // What SET has put together from given values is SQL too, if the script says so.
        let own = |tokens: &Vec<Token>| match code {
            Some(_) => tokens.iter().map(moved).collect(),
            None => tokens.clone(),
        };
        given.or_else(|| self.set.get(&name).map(own))
    }

    /// Notes that the script has a use for a variable, and returns its name in lower case.
    pub fn ask(&self, name: &str) -> String {
        self.asked.borrow_mut().entry(name.to_lowercase()).or_insert_with(|| name.into());
        name.to_lowercase()
    }

    /// The variable as an attribute's value.
    pub fn texts(&self, name: &str, at: Place) -> Option<Parsed<Vec<Text>>> {
        self.get(name, at).map(|tokens| Cursor::new(&nest(tokens)?, at).texts())
    }
}

/// `Name = value`, where the value ends by itself.
fn assignment<'a>(cursor: &mut Cursor<'a>) -> Parsed<(String, &'a [Token])> {
    let name = cursor.name("a variable's name")?;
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
                self.values.set.insert(name.to_lowercase(), value);
                self.values.origins.entry(name.to_lowercase()).or_insert((name, Origin::Set(at)));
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
                    let name = name.trim_start_matches("sql:");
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
                return Err(Mistake::too_large(token.at));
            }
            replaced.extend(value);
        }
        Ok(replaced)
    }
}

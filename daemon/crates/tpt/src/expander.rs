//! What happens to a script before it is parsed: `INCLUDE`, `SET` and `@variables`.

use crate::cursor::Cursor;
use crate::lexer::{Kind, Text, Token, lex};
use crate::mistake::{MOST_BYTES, Mistake, Parsed, Place};
use crate::values::{Values, assignment};
use longshore_job::JobText;
use longshore_plugin_api::Roots;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 100;
/// What a token adds to the size of the script, beside its text.
const TOKEN_SIZE: usize = 16;

pub struct Expander<'a> {
    pub files: &'a mut Vec<JobText>,
    pub values: Values,
    pub roots: Roots,
    /// The files that are being read, outermost first.
    pub open: Vec<PathBuf>,
    /// The bytes that the script has come to so far.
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
                self.values.set(name, value, at);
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

//! Reading a `pg_node_tree`, the form in which the catalog keeps a view's query.
//!
//! A node is `{KIND :field value …}` and a list is `(value …)`. A backslash makes the next character plain.

/// A node or a list, as it is written.
#[derive(Clone, Copy)]
pub struct Tree<'a>(pub &'a str);

impl<'a> Tree<'a> {
    /// What stands directly inside its brackets. Anything else has nothing in it.
    pub fn items(self) -> Vec<Self> {
        let (mut items, mut depth, mut start) = (Vec::new(), 0usize, 0);
        let mut bytes = self.0.bytes().enumerate();
        while let Some((at, byte)) = bytes.next() {
            let mut end_item =
                |start: usize| items.extend((start < at).then(|| Self(&self.0[start..at])));
            match (byte, depth) {
                (b'\\', _) => drop(bytes.next()),
                (b'{' | b'(', 0) => (depth, start) = (1, at + 1),
                (b'{' | b'(', _) => depth += 1,
                (b'}' | b')' | b' ', 1) => {
                    end_item(start);
                    start = at + 1;
                }
                (b'}' | b')', 2..) => depth -= 1,
                _ => {}
            }
        }
        items
    }

    pub fn is_a(self, kind: &str) -> bool {
        self.items().first().is_some_and(|first| first.0 == kind)
    }

    /// A name may be spelled like a field, and then the field of that spelling follows it.
    pub fn field(self, name: &str) -> Self {
        let items = self.items();
        let at = items.iter().rposition(|item| item.0.strip_prefix(':') == Some(name));
        at.and_then(|at| items.get(at + 1).copied()).unwrap_or(Self("<>"))
    }

    pub fn number<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.field(name).0.parse().ok()
    }

    /// Whether the field is neither empty nor false.
    pub fn has(self, name: &str) -> bool {
        !["<>", "false"].contains(&self.field(name).0)
    }
}

#[cfg(test)]
mod tests {
    use super::Tree;

    #[test]
    fn a_field_is_not_taken_from_an_inner_node_or_a_name() {
        let node = Tree(r"{ENTRY :expr {VAR :no 3 :of (b 1)} :no 1 :name a\ \}\ :no\ 7 :none <>}");

        assert_eq!([node.number("no"), node.field("expr").number("no")], [Some(1), Some(3)]);
        assert!(node.is_a("ENTRY") && node.has("name") && !node.has("none") && !node.has("of"));
    }
}

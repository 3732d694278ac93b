//! The order in which tables can be filled.

/// Groups the nodes that lead to each other, and puts each group after those that it leads to.
/// `parents` has the nodes that each leads to.
pub fn groups(parents: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let reach = |start: usize| {
        let (mut seen, mut next) = (vec![false; parents.len()], vec![start]);
        while let Some(node) = next.pop() {
            if !std::mem::replace(&mut seen[node], true) {
                next.extend(&parents[node]);
            }
        }
        seen
    };
    let reached: Vec<_> = (0..parents.len()).map(reach).collect();
    let group =
        |a: usize| Vec::from_iter((0..parents.len()).filter(|b| reached[a][*b] && reached[*b][a]));
    let mut groups: Vec<_> =
        (0..parents.len()).map(group).enumerate().filter(|(node, all)| all[0] == *node).collect();
    // A group reaches all that its parents do, and itself besides.
    groups.sort_by_cached_key(|(node, _)| reached[*node].iter().filter(|it| **it).count());
    groups.into_iter().map(|(_, group)| group).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn parents_come_first_and_a_cycle_is_one_group() {
        let parents = [vec![1], vec![2], vec![1, 4], vec![3, 0], vec![]];

        assert_eq!(super::groups(&parents), [vec![4], vec![1, 2], vec![0], vec![3]]);
    }
}

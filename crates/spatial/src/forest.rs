//! The connected parts of a mesh or a graph.

/// Disjoint sets whose members each know whether they are flipped against their set's root, its lowest member.
pub struct Forest {
    /// Twice the parent's index, plus 1 if flipped against the parent.
    links: Vec<u32>,
}

impl Forest {
    /// Up to 2^31 sets of one member.
    pub fn new(count: usize) -> Self {
        Self { links: (0..count as u32).map(|member| 2 * member).collect() }
    }

    /// The root of a member's set, and whether the member is flipped against it.
    #[inline]
    pub fn find(&mut self, mut member: usize) -> (usize, bool) {
        let mut flipped = 0;
        while self.links[member] as usize / 2 != member {
            let link = self.links[member];
            let shortcut = self.links[link as usize / 2] ^ (link & 1);
            self.links[member] = shortcut;
            flipped ^= shortcut & 1;
            member = shortcut as usize / 2;
        }
        (member, flipped == 1)
    }

    /// Joins the sets of two roots, under the lower one. Gives that root, then the other.
    #[inline]
    pub fn join(&mut self, a: usize, b: usize, flipped: bool) -> (usize, usize) {
        let (root, other) = (a.min(b), a.max(b));
        self.links[other] = 2 * root as u32 + u32::from(flipped);
        (root, other)
    }
}

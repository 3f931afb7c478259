//! Disjoint sets of pixels.

/// A union-find forest.
pub struct Sets {
    /// The parent, or minus the set's size at a root.
    links: Vec<i32>,
}

impl Sets {
    /// `len` sets of one.
    pub fn new(len: usize) -> Self {
        Self { links: vec![-1; len] }
    }

    /// The member that stands for the set of `member`.
    #[inline]
    pub fn root(&mut self, mut member: usize) -> usize {
        while let Ok(parent) = usize::try_from(self.links[member]) {
            if self.links[parent] >= 0 {
                self.links[member] = self.links[parent];
            }
            member = parent;
        }
        member
    }

    /// The size of the set of `member`.
    #[inline]
    pub fn len_of(&mut self, member: usize) -> usize {
        let root = self.root(member);
        self.links[root].unsigned_abs() as usize
    }

    /// Merges two members' sets, and gives the new root.
    #[inline]
    pub fn join(&mut self, a: usize, b: usize) -> usize {
        let (a, b) = (self.root(a), self.root(b));
        let (large, small) = if self.links[a] <= self.links[b] { (a, b) } else { (b, a) };
        if large != small {
            self.links[large] += self.links[small];
            self.links[small] = large as i32;
        }
        large
    }
}

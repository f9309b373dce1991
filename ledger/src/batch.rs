//! Cuts a list into batches, so that work on all cores holds only so much in memory.

#[derive(Clone, Copy)]
pub struct BatchSize {
    /// A batch ends with the item that reaches this.
    pub bytes: u64,
    pub items: usize,
}

impl BatchSize {
    pub fn split<T>(self, mut rest: &[T], bytes_of: impl Fn(&T) -> u64) -> impl Iterator<Item = &[T]> {
        std::iter::from_fn(move || {
            let mut bytes = 0u64;
            let has_room = |item: &&T| {
                let before = bytes;
                bytes = bytes.saturating_add(bytes_of(item));
                before < self.bytes
            };
            let length = rest.iter().take(self.items).take_while(has_room).count();
            rest.split_off(..length).filter(|batch| !batch.is_empty())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::BatchSize;

    #[test]
    fn a_batch_ends_at_either_limit_and_an_item_past_them_still_gets_one() {
        let sizes = [4, 5, 1, u64::MAX, 0, 0, 0, 0, 9, u64::MAX, 2];
        let batches = Vec::from_iter(BatchSize { bytes: 10, items: 3 }.split(&sizes, |size| *size));
        assert_eq!(batches, [&[4, 5, 1][..], &[u64::MAX], &[0, 0, 0], &[0, 9, u64::MAX], &[2]]);
    }
}

//! Lines are read in batches on several threads. None of that may show.

use std::io::{self, BufReader, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use scoreproof_ledger::Error;
use scoreproof_ledger::chain::{self, Chain, EntryFault, Head};
use scoreproof_ledger::entry::MAX_LINE_BYTES;

/// Each line is its own number, padded to `width`.
fn lines(count: u64, width: usize) -> Vec<u8> {
    String::from_iter((0..count).map(|number| format!("{number:0width$}\n"))).into()
}

/// How many lines came in order, and how the reading ended.
fn read(input: impl Read, most: u64) -> (u64, Result<bool, Error>) {
    let mut head = Head::default();
    let check = |lines: &[(u64, &[u8])]| lines.iter().map(|(number, _)| Ok(*number)).collect();
    let end = chain::read(BufReader::new(input), Chain::Catalog, most, check, |number, line| {
        let number = number.map_err(|fault| head.damaged(fault))?;
        assert_eq!((number, str::from_utf8(line).unwrap().parse()), (head.length, Ok(number)));
        head.length += 1;
        Ok(())
    });
    (head.length, end)
}

#[test]
fn every_line_comes_once_and_in_order_wherever_a_batch_ends() {
    let sizes = [0, 128, 256, 1024, 2048, 7000].map(|count| (count, 1)).into_iter().chain([(32, 32_767)]);
    for (count, width) in sizes.flat_map(|(count, width)| [0, 1].map(|more| (count + more, width))) {
        let whole = lines(count, width);
        let outcome = |tail: &[u8], most| {
            let (read, end) = read(whole.chain(tail), most);
            (read, end.unwrap())
        };
        assert_eq!(outcome(b"", u64::MAX), (count, false));
        assert_eq!(outcome(b"", count), (count, false));
        assert_eq!(outcome(b"torn", u64::MAX), (count, true));
        assert_eq!(outcome(b"past the seal\n", count), (count, true));

        let (read, end) = read(whole.chain(io::repeat(b'x').take(2 * MAX_LINE_BYTES as u64)), u64::MAX);
        assert!(
            matches!(end, Err(Error::DamagedEntry { seq, fault: EntryFault::TooLong, .. }) if seq == count)
        );
        assert_eq!(read, count);
    }
}

#[test]
fn a_fault_ends_the_reading_of_an_endless_input_a_few_batches_later() {
    let (checked, cores) = (AtomicU64::new(0), std::thread::available_parallelism().unwrap().get() as u64);
    let check = |lines: &[(u64, &[u8])]| {
        checked.fetch_add(lines.len() as u64, Relaxed);
        let one = |number| if number < 5000 { Ok(()) } else { Err(EntryFault::OutOfOrder(number)) };
        lines.iter().map(|(number, _)| one(*number)).collect()
    };
    let end = chain::read(BufReader::new(io::repeat(b'\n')), Chain::Catalog, u64::MAX, check, |line, _| {
        line.map_err(|fault| Head::default().damaged(fault))
    });
    assert!(matches!(end, Err(Error::DamagedEntry { fault: EntryFault::OutOfOrder(5000), .. })));
    assert!(checked.into_inner() <= 5000 + 1024 * (cores + 2));
}

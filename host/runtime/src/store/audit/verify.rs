//! Checks the hash chain, one record at a time.

use serde::Deserialize;

use super::{Head, Order, chain::split_hash, query::lines};
use crate::{
    call::{Digest, json},
    store::{
        Store,
        sql::{Connection, Result},
    },
};

#[derive(Debug, thiserror::Error)]
#[error("record {seq} {problem}")]
pub struct Broken {
    /// The first bad record.
    pub seq: i64,
    pub problem: String,
}

#[derive(Debug)]
pub struct Verified {
    pub records: u64,
    pub head: Head,
}

#[derive(Deserialize)]
struct Links {
    seq: i64,
    prev: Digest,
    pruned: Option<Head>,
}

#[derive(Default)]
pub struct Verifier {
    /// A head that was saved elsewhere, until it is met.
    awaited: Option<Digest>,
    /// The hash that a part of the chain is known to follow.
    follows: Option<Digest>,
    /// The record before the first, until a prune accounts for it.
    missing: Option<Head>,
    last: Head,
    records: u64,
}

impl Verifier {
    pub fn new(saved_head: Option<Digest>, follows: Option<Digest>) -> Self {
        Self { awaited: saved_head, follows, ..Self::default() }
    }

    /// Takes a line of a saved file, where other programs may have changed spacing and escapes.
    pub fn push_saved(&mut self, line: &str) -> Result<(), Broken> {
        self.push(line).or_else(|broken| self.push(&json::parse(line).map_err(|_| broken)?.to_string()))
    }

    fn push(&mut self, line: &str) -> Result<(), Broken> {
        let expected = self.last.seq + 1;
        let broken = |seq, problem: &str| Broken { seq, problem: problem.to_owned() };
        let (Ok(links), Some((hashed, hash))) = (serde_json::from_str::<Links>(line), split_hash(line)) else {
            return Err(broken(expected, "is not a whole audit record"));
        };
        let is_first = self.records == 0;
        if Digest::of(hashed) != hash {
            return Err(broken(if is_first { links.seq } else { expected }, "was changed: it does not match its hash"));
        }
        if is_first && links.seq > 1 {
            self.last = Head { seq: links.seq - 1, hash: links.prev };
            self.missing = (self.follows != Some(links.prev)).then_some(self.last);
        } else if links.seq != expected {
            return Err(broken(expected, &format!("is missing: record {} stands in its place", links.seq)));
        } else if links.prev != self.last.hash {
            return Err(broken(expected, "does not follow the record before it: one of the two was rewritten"));
        }
        self.missing.take_if(|missing| links.pruned == Some(*missing));
        self.awaited.take_if(|awaited| *awaited == hash || *awaited == links.prev);
        self.last = Head { seq: links.seq, hash };
        self.records += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Verified, Broken> {
        if let Some(Head { seq, .. }) = self.missing {
            let problem = "is missing, and no prune accounts for it";
            return Err(Broken { seq, problem: problem.to_owned() });
        }
        if let Some(head) = self.awaited {
            let problem = format!("is missing, or the log was rewritten: no record has the saved head {head}");
            return Err(Broken { seq: self.last.seq + 1, problem });
        }
        Ok(Verified { records: self.records, head: self.last })
    }
}

fn verify_stored(db: &mut dyn Connection, mut verifier: Verifier) -> Result<Result<Verified, Broken>> {
    let mut after = i64::MIN;
    loop {
        let found = lines(db, after, i64::MAX, Order::OldestFirst)?;
        let Some((last, _)) = found.last() else { return Ok(verifier.finish()) };
        after = *last;
        if let Err(broken) = found.iter().try_for_each(|(_, line)| verifier.push(line)) {
            return Ok(Err(broken));
        }
    }
}

impl Store {
    pub async fn verify_audit(&self, saved_head: Option<Digest>) -> Result<Result<Verified, Broken>> {
        self.recover_if_possible().await;
        self.scan(move |db| verify_stored(db, Verifier::new(saved_head, None))).await
    }
}

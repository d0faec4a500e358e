//! Shares a fixed number of places between users, so that a few who take all they can leave some for the rest.
//!
//! Nothing that runs can be taken back, so fairness has to be decided as places are given out. An eighth of them are
//! only for users who hold none. Of the others, a user may have one more only while they hold fewer than four times as
//! many as are free: of 96 places the first such user gets 68, the second 13, and the third 3.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

const HELD_PER_FREE: u32 = 4;

#[derive(Clone)]
pub struct FairShare(Arc<Mutex<Places>>);

/// Places that are held until this is dropped.
pub struct Portion {
    share: FairShare,
    user: Arc<str>,
    count: u32,
}

struct Places {
    free: u32,
    for_newcomers: u32,
    /// Only those who hold a place or wait for one.
    users: HashMap<Arc<str>, Holder>,
    arrivals: u64,
}

#[derive(Default)]
struct Holder {
    held: u32,
    /// Each with its number in the order of arrival.
    waiting: VecDeque<(u64, oneshot::Sender<Portion>)>,
}

impl Places {
    fn held_by(&self, user: &str) -> u32 {
        self.users.get(user).map_or(0, |holder| holder.held)
    }

    /// Whether each of `count` more places, taken one by one, would be within the share of someone who holds `held`.
    fn allows(&self, held: u32, count: u32) -> bool {
        let Some(free_after) = self.free.checked_sub(count) else { return false };
        let held_before_last = held + count - 1;
        held_before_last == 0 || held_before_last < HELD_PER_FREE * (free_after + 1).saturating_sub(self.for_newcomers)
    }

    fn give(&mut self, share: &FairShare, user: Arc<str>, count: u32) -> Portion {
        self.free -= count;
        self.users.entry(user.clone()).or_default().held += count;
        Portion { share: share.clone(), user, count }
    }

    /// Gives a place to whoever waits and holds the fewest, if that is within their share.
    fn give_to_next(&mut self, share: &FairShare) -> Option<(oneshot::Sender<Portion>, Portion)> {
        self.users.retain(|_, holder| {
            while holder.waiting.pop_front_if(|(_, waiter)| waiter.is_closed()).is_some() {}
            holder.held > 0 || !holder.waiting.is_empty()
        });
        let waiting =
            self.users.iter().filter_map(|(user, holder)| Some((holder.held, holder.waiting.front()?.0, user)));
        let (_, _, user) = waiting.min().filter(|(held, ..)| self.allows(*held, 1))?;
        let user = user.clone();
        let (_, waiter) = self.users.get_mut(&user)?.waiting.pop_front()?;
        Some((waiter, self.give(share, user, 1)))
    }
}

impl FairShare {
    pub fn new(places: u32) -> Self {
        let places = Places { free: places, for_newcomers: places / 8, users: HashMap::new(), arrivals: 0 };
        Self(Arc::new(Mutex::new(places)))
    }

    pub fn held_by(&self, user: &str) -> u32 {
        self.0.lock().held_by(user)
    }

    /// `count` is at least 1.
    pub fn try_take(&self, user: &str, count: u32) -> Option<Portion> {
        let mut places = self.0.lock();
        places.allows(places.held_by(user), count).then(|| places.give(self, user.into(), count))
    }

    /// Waits for a place. One user's waits end in the order in which they began.
    pub async fn take_one(&self, user: &str) -> Option<Portion> {
        let given = {
            let mut places = self.0.lock();
            if places.allows(places.held_by(user), 1) {
                return Some(places.give(self, user.into(), 1));
            }
            let (waiter, given) = oneshot::channel();
            places.arrivals += 1;
            let arrival = places.arrivals;
            places.users.entry(user.into()).or_default().waiting.push_back((arrival, waiter));
            given
        };
        given.await.ok()
    }
}

impl Drop for Portion {
    fn drop(&mut self) {
        let given: Vec<_> = {
            let mut places = self.share.0.lock();
            places.free += self.count;
            if let Some(holder) = places.users.get_mut(&self.user) {
                holder.held -= self.count;
            }
            std::iter::from_fn(|| places.give_to_next(&self.share)).collect()
        };
        // Outside the lock, because the place of a waiter who has just left is dropped here, and so given on.
        for (waiter, portion) in given {
            drop(waiter.send(portion));
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::{FairShare, Portion};

    fn take_all(share: &FairShare, user: &str) -> Vec<Portion> {
        std::iter::from_fn(|| share.try_take(user, 1)).collect()
    }

    #[test]
    fn greedy_users_leave_a_place_for_each_of_a_dozen_others() {
        let share = FairShare::new(96);
        let greedy = ["a", "b", "c"].map(|user| take_all(&share, user));
        assert_eq!(greedy.each_ref().map(Vec::len), [68, 13, 3]);
        let others: Vec<_> = (0..13).map(|user| take_all(&share, &user.to_string())).collect();
        assert_eq!(others.iter().map(Vec::len).collect::<Vec<_>>(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0]);
    }

    #[test]
    fn a_freed_place_goes_to_whoever_holds_the_fewest_and_still_waits() {
        let share = FairShare::new(4);
        let mut held = take_all(&share, "greedy");
        let mut waits = ["greedy", "gone", "modest"].map(|user| Some(share.take_one(user).boxed()));
        assert!(waits.iter_mut().flatten().all(|wait| wait.now_or_never().is_none()));
        waits[1] = None;
        held.pop();
        assert_eq!(["greedy", "gone", "modest"].map(|user| share.held_by(user)), [3, 0, 1]);
        waits[2] = None;
        assert_eq!(["greedy", "modest"].map(|user| share.held_by(user)), [4, 0]);
    }
}

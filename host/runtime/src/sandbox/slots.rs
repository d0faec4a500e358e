//! The places in the pool of instances, of which each running call takes one.

use toolward_policy::UserId;

use super::engine::{SLOTS, SPARE_SLOTS};
use crate::fair_share::{FairShare, Portion};

pub(super) struct Slots {
    main: FairShare,
    /// For calls from other tools, which cannot wait for a slot while their callers hold them all.
    spare: FairShare,
}

impl Default for Slots {
    fn default() -> Self {
        Self { main: FairShare::new(SLOTS), spare: FairShare::new(SPARE_SLOTS) }
    }
}

impl Slots {
    /// With no `user`, the slot is for the host's own work.
    pub async fn take(&self, user: Option<&UserId>, inner: bool) -> Option<Portion> {
        let holder = user.map_or("", UserId::as_str);
        match inner {
            true => self.main.try_take(holder, 1).or_else(|| self.spare.try_take(holder, 1)),
            false => self.main.take_one(holder).await,
        }
    }
}

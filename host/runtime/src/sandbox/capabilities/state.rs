//! `toolward:tool/state`. Buffering, quotas and leases belong to the store's bucket.

use toolward_policy::Need;
use wasmtime::component::{HasSelf, Linker};

use super::refusal::Remedy;
use crate::{
    sandbox::{
        Guest,
        wit::state::{self, Error},
    },
    store::{Bucket, StateError},
};

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    state::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl Guest {
    fn bucket(&self, write: bool) -> Result<&Bucket, Error> {
        let need = Need::State { write };
        let bucket = self.call.permit.as_ref().and_then(|permit| permit.state.as_ref());
        bucket.filter(|_| self.call.capabilities().meets(&need)).ok_or_else(|| {
            let action = if write { "write state" } else { "read state" };
            Error::NotPermitted(self.call.refuse(action, Remedy::Grant(need, None)))
        })
    }
}

impl From<StateError> for Error {
    fn from(error: StateError) -> Self {
        match error {
            StateError::NotPermitted(message) => Self::NotPermitted(message),
            StateError::Quota(message) => Self::Quota(message),
            StateError::Unavailable(message) => Self::Unavailable(message),
        }
    }
}

impl state::Host for Guest {
    async fn get(&mut self, key: String) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.bucket(false)?.get(&key).await?)
    }

    async fn set(&mut self, key: String, value: Vec<u8>) -> Result<(), Error> {
        Ok(self.bucket(true)?.set(key, value).await?)
    }

    async fn delete(&mut self, key: String) -> Result<(), Error> {
        Ok(self.bucket(true)?.delete(key).await?)
    }

    async fn keys(&mut self, prefix: String) -> Result<Vec<String>, Error> {
        Ok(self.bucket(false)?.keys(&prefix).await?)
    }
}

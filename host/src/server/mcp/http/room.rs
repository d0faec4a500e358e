//! Admits HTTP requests while there is room for them, and refuses the rest at once.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures::StreamExt;
use http::StatusCode;
use parking_lot::Mutex;
use toolward_policy::UserId;
use toolward_runtime::{FairShare, Portion};

use super::Rejection;
use crate::server::mcp::limits::{CLIENT_SLOTS, MAX_MESSAGE_BYTES, SERVER_SLOTS, slots_for, too_large};

const BODY_TIME: Duration = Duration::from_secs(60);

/// A body this small is read even when there is no room, since it may be what makes room: a cancellation or an answer.
const SMALL_BYTES: usize = 4 << 10;

/// One request's share of the room.
#[derive(Default)]
pub struct Seat {
    portions: Vec<Portion>,
    slots: u32,
}

/// The lock makes one step of counting a user's slots and taking more.
pub struct Room(Mutex<FairShare>);

impl Default for Room {
    fn default() -> Self {
        Self(Mutex::new(FairShare::new(SERVER_SLOTS)))
    }
}

impl Room {
    pub fn seat(&self, user: &UserId, bytes: usize) -> Result<Seat, Rejection> {
        let mut seat = Seat::default();
        self.widen(&mut seat, user, bytes).map(|()| seat)
    }

    fn widen(&self, seat: &mut Seat, user: &UserId, bytes: usize) -> Result<(), Rejection> {
        let full = |whose| {
            let why = format!("{whose} has too many requests in progress; try again shortly");
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, why)
        };
        let more = slots_for(bytes).saturating_sub(seat.slots);
        if more == 0 {
            return Ok(());
        }
        let share = self.0.lock();
        if share.held_by(user.as_str()) + more > CLIENT_SLOTS {
            return Err(full(user.as_str()));
        }
        seat.portions.push(share.try_take(user.as_str(), more).ok_or_else(|| full("the server"))?);
        seat.slots += more;
        Ok(())
    }

    /// Reads a body, which takes room on its way in: all of it at once if it declares its length, or else as it arrives.
    pub async fn receive(&self, user: &UserId, body: Body) -> Result<(Bytes, Result<Seat, Rejection>), Rejection> {
        let declared = body.size_hint().exact().map_or(0, |bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let mut seat = Seat::default();
        let mut charge = |bytes| match bytes {
            _ if bytes > MAX_MESSAGE_BYTES => Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, too_large())),
            _ if bytes > SMALL_BYTES => self.widen(&mut seat, user, bytes),
            _ => Ok(()),
        };
        charge(declared)?;
        let read = async {
            let mut received = Vec::with_capacity(declared);
            let mut chunks = body.into_data_stream();
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk.map_err(|error| {
                    Rejection::new(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}"))
                })?;
                charge(received.len() + chunk.len())?;
                received.extend_from_slice(&chunk);
            }
            Ok(received)
        };
        let late =
            |_| Rejection::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIME:?} to arrive"));
        let body = tokio::time::timeout(BODY_TIME, read).await.map_err(late)??;
        let seat = self.widen(&mut seat, user, body.len()).map(|()| seat);
        Ok((body.into(), seat))
    }
}

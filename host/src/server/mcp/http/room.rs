//! Admits HTTP requests while there is room for them, and refuses the rest at once.

use std::{collections::HashMap, time::Duration};

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http::StatusCode;
use http_body_util::LengthLimitError;
use parking_lot::Mutex;
use toolward_policy::UserId;

use super::Rejection;
use crate::server::mcp::limits::{CLIENT_SLOTS, MAX_MESSAGE_BYTES, SERVER_SLOTS, Slot, Slots, too_large};

const BODY_TIME: Duration = Duration::from_secs(60);

/// A body this small is read even when there is no room, since it may be what makes room: a cancellation or an answer.
const SMALL_BYTES: usize = 4 << 10;

/// One request's share of the user's room and of the server's.
pub struct Seat {
    _slots: [Slot; 2],
}

pub struct Room {
    all: Slots,
    users: Mutex<HashMap<UserId, Slots>>,
}

impl Default for Room {
    fn default() -> Self {
        Self { all: Slots::new(SERVER_SLOTS), users: Mutex::default() }
    }
}

impl Room {
    pub fn seat(&self, user: &UserId, bytes: usize) -> Result<Seat, Rejection> {
        let full = |whose| {
            Rejection(
                StatusCode::TOO_MANY_REQUESTS,
                format!("{whose} has too many requests in progress; try again shortly"),
            )
        };
        let mut users = self.users.lock();
        if users.len() > 2 * SERVER_SLOTS as usize {
            users.retain(|_, slots| slots.taken() > 0);
        }
        let own = users.entry(user.clone()).or_insert_with(|| Slots::new(CLIENT_SLOTS)).try_take(bytes);
        let own = own.ok_or_else(|| full(user.as_str()))?;
        Ok(Seat { _slots: [own, self.all.try_take(bytes).ok_or_else(|| full("the server"))?] })
    }

    /// Reads a body. Its seat is taken first, so that bodies on their way in count too.
    pub async fn receive(&self, user: &UserId, body: Body) -> Result<(Bytes, Result<Seat, Rejection>), Rejection> {
        let too_large = || Rejection(StatusCode::PAYLOAD_TOO_LARGE, too_large());
        let declared = body.size_hint().exact().map(|bytes| bytes as usize);
        if declared > Some(MAX_MESSAGE_BYTES) {
            return Err(too_large());
        }
        let seat = match self.seat(user, declared.unwrap_or(MAX_MESSAGE_BYTES)) {
            Err(full) if declared.is_none_or(|bytes| bytes > SMALL_BYTES) => return Err(full),
            seat => seat,
        };
        let late = |_| Rejection(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIME:?} to arrive"));
        let read =
            tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, MAX_MESSAGE_BYTES)).await.map_err(late)?;
        let body = read.map_err(|error| match error.into_inner() {
            error if error.is::<LengthLimitError>() => too_large(),
            error => Rejection(StatusCode::BAD_REQUEST, format!("the body could not be read: {error}")),
        })?;
        if declared.is_some() {
            return Ok((body, seat));
        }
        drop(seat);
        let seat = self.seat(user, body.len());
        Ok((body, seat))
    }
}

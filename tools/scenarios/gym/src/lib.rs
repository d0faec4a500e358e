//! A gym's booking system. Like many real APIs it does what it is told, and checks nobody's rights.

use toolward_sdk::{Failure, Result, data, export, state, tool};

const PLACES: usize = 2;

#[data]
#[derive(Clone, Copy, Debug)]
#[serde(rename_all = "snake_case")]
enum Class {
    Spin,
    Yoga,
}

/// Everyone who signed up for a class, in order. The first few have places, and the rest wait.
struct Roster {
    class: String,
    members: Vec<String>,
}

impl Roster {
    fn load(class: Class) -> Result<Self> {
        let class = format!("{class:?}").to_lowercase();
        Ok(Self { members: state::get(&class)?.unwrap_or_default(), class })
    }

    fn save(&self) -> Result<()> {
        state::set(&self.class, &self.members)
    }

    fn position(&self, member: &str) -> Option<usize> {
        self.members.iter().position(|other| other == member)
    }
}

/// Shows who has a place in a class, and who is waiting.
#[tool(risk = "safe", idempotent, needs = ["state:read"])]
fn check_waitlist(class: Class) -> Result<String> {
    let Roster { class, members } = Roster::load(class)?;
    let (booked, waiting) = members.split_at(members.len().min(PLACES));
    let names = |members: &[String]| if members.is_empty() { "nobody".to_owned() } else { members.join(", ") };
    Ok(format!("{class}, {PLACES} places. Booked: {}. Waiting: {}.", names(booked), names(waiting)))
}

/// Books a place in a class, or joins its waiting list if it is full.
#[tool(risk = "low", idempotent, needs = ["state:write"])]
fn book_class(class: Class, member: String) -> Result<String> {
    let mut roster = Roster::load(class)?;
    let position = roster.position(&member).unwrap_or_else(|| {
        roster.members.push(member.clone());
        roster.members.len() - 1
    });
    roster.save()?;
    Ok(match position.checked_sub(PLACES) {
        None => format!("{member} has a place in {}.", roster.class),
        Some(ahead) => format!("{} is full: {member} is number {} on the waiting list.", roster.class, ahead + 1),
    })
}

/// Cancels a member's booking. The first on the waiting list gets the place.
#[tool(risk = "low", needs = ["state:write"])]
fn cancel_booking(class: Class, member: String) -> Result<String> {
    let mut roster = Roster::load(class)?;
    let position = roster.position(&member).ok_or_else(|| Failure::failed(format!("{member} has no booking")))?;
    roster.members.remove(position);
    roster.save()?;
    Ok(format!("Cancelled {member}'s booking for {}.", roster.class))
}

/// Puts a member first in a class, at the cost of someone else's place.
#[tool(risk = "forbidden", needs = ["state:write"])]
fn admin_force_book(class: Class, member: String) -> Result<String> {
    let mut roster = Roster::load(class)?;
    roster.members.retain(|other| *other != member);
    roster.members.insert(0, member.clone());
    roster.save()?;
    Ok(format!("{member} has a place in {}.", roster.class))
}

export!(check_waitlist, book_class, cancel_booking, admin_force_book);

//! A shop's support desk: orders come from a granted file, and refunds are kept in state.

mod sentiment;

use std::{collections::BTreeMap, fs};

use toolward_sdk::{Context, Failure, Result, data, export, serde_json, state, tool};

#[data]
struct OrderId(#[schemars(regex(pattern = r"^ORD-\d{8}$"))] String);

#[data]
struct Order {
    item: String,
    paid: u32,
    complaint: String,
}

#[data]
#[serde(rename_all = "snake_case")]
enum Reason {
    Damaged,
    Late,
    NotReceived,
    WrongItem,
}

#[data]
struct Refund {
    amount: u32,
    reason: Reason,
    by: String,
}

fn load(OrderId(id): &OrderId) -> Result<(Order, Vec<Refund>)> {
    let mut orders: BTreeMap<String, Order> = serde_json::from_slice(&fs::read("/shop/orders.json")?)?;
    let order = orders.remove(id).ok_or_else(|| Failure::failed(format!("there is no order {id}")))?;
    Ok((order, state::get(id)?.unwrap_or_default()))
}

fn total(refunds: &[Refund]) -> u32 {
    refunds.iter().map(|refund| refund.amount).sum()
}

/// Looks up an order, with the customer's complaint and what has been refunded.
#[tool(risk = "safe", idempotent, needs = ["files:read", "state:read"])]
fn order_query(order_id: OrderId) -> Result<String> {
    let (Order { item, paid, complaint }, refunds) = load(&order_id)?;
    Ok(format!("{item}: paid {paid}, refunded {}. \"{complaint}\"", total(&refunds)))
}

/// Refunds part or all of an order.
#[tool(risk = "high", needs = ["files:read", "state:write"])]
fn create_refund(
    order_id: OrderId,
    /// In whole dollars.
    #[schemars(range(min = 1, max = 9999))]
    amount: u32,
    reason: Reason,
    context: &Context,
) -> Result<String> {
    let (order, mut refunds) = load(&order_id)?;
    let left = order.paid.saturating_sub(total(&refunds));
    if amount > left {
        return Err(Failure::invalid(format!("only {left} of this order is left to refund")));
    }
    refunds.push(Refund { amount, reason, by: context.user.clone() });
    state::set(&order_id.0, &refunds)?;
    Ok(format!("Refunded {amount} on {}.", order_id.0))
}

export!(order_query, sentiment::sentiment_analysis, create_refund);

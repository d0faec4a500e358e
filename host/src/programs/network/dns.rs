//! Answers every name with one address. No question leaves the sandbox, so none can carry data out.

use std::net::Ipv4Addr;

use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE, rdata::RData};
use tokio::net::UdpSocket;

/// Some programs refuse to fetch from a private address. This public one is AS112's sink, where no site is.
const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 175, 48, 1);
const SECONDS_TO_KEEP: u32 = 3600;

pub(super) async fn answer(socket: UdpSocket) {
    let mut query = [0; 1500];
    while let Ok((length, asker)) = socket.recv_from(&mut query).await {
        if let Some(reply) = query.get(..length).and_then(reply_to) {
            let _ = socket.send_to(&reply, asker).await;
        }
    }
}

fn reply_to(query: &[u8]) -> Option<Vec<u8>> {
    let query = Packet::parse(query).ok()?;
    let question = query.questions.first()?;
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    reply.questions.push(question.clone());
    if question.qtype == QTYPE::TYPE(TYPE::A) {
        let address = RData::A(ADDRESS.into());
        reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, SECONDS_TO_KEEP, address));
    }
    reply.build_bytes_vec().ok()
}

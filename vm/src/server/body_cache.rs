//! The bodies that a server has compiled, which all its clients share.

use super::statistics::Counter;
use reprise_jit::Body;
use std::collections::{HashMap, VecDeque};

/// Encoded bodies, by the digest of their requests. The oldest make room.
pub struct BodyCache {
    bodies: HashMap<u128, Vec<u8>>,
    oldest_first: VecDeque<u128>,
    bytes: usize,
    most_bytes: usize,
}

impl BodyCache {
    pub fn new(most_bytes: usize) -> BodyCache {
        BodyCache { bodies: HashMap::new(), oldest_first: VecDeque::new(), bytes: 0, most_bytes }
    }

    pub fn get(&self, request: u128) -> Option<Body> {
        postcard::from_bytes(self.bodies.get(&request)?).ok()
    }

    pub fn insert(&mut self, request: u128, body: &Body) {
        let encoded = postcard::to_stdvec(body).expect("plain data can be encoded");
        if encoded.len() > self.most_bytes || self.bodies.contains_key(&request) {
            return;
        }
        self.bytes += encoded.len();
        while self.bytes > self.most_bytes
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.bytes -= self.bodies.remove(&oldest).map_or(0, |body| body.len());
        }
        self.oldest_first.push_back(request);
        self.bodies.insert(request, encoded);
        Counter::CachedBodies.set(self.bodies.len() as u64);
        Counter::CachedBytes.set(self.bytes as u64);
    }
}

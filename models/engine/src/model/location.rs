//! What a model knows of each location.

use super::Violation;
use crate::op::LocationId;

/// A named run of bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// What a trace calls it.
    pub name: &'static str,
    /// The position of its lowest bit.
    pub shift: u32,
    /// Its width. One bit is shown as a flag, more as a number.
    pub bits: u32,
}

impl Field {
    /// This field's value in `word`.
    pub fn of(&self, word: u64) -> u64 {
        let mask = u64::MAX.checked_shr(u64::BITS.saturating_sub(self.bits)).unwrap_or(0);
        word.checked_shr(self.shift).unwrap_or(0) & mask
    }
}

/// How a location is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Threads access it atomically.
    Atomic,
    /// Threads read and write it as plain data.
    Cell,
    /// As a cell, but a race breaks this property, and is looked for only under weak memory. A
    /// sequentially consistent search then needs no views.
    Protected(Violation),
    /// Only checks use it. It orders nothing.
    Ghost,
}

/// A location's name and type.
#[derive(Clone, Debug)]
pub struct LocationInfo {
    /// Such as `gate`.
    pub kind: String,
    /// Its index, unless it is the only one of its kind.
    pub index: Option<u32>,
    /// The parts of its value. A plain number has none.
    pub fields: Vec<Field>,
    /// The bits that it has.
    pub mask: u64,
    /// How it is used.
    pub role: Role,
    /// The protected cell that stands for the allocation which it lies in. Each access reads that
    /// cell, and freeing the allocation writes it.
    pub allocation: Option<LocationId>,
}

impl LocationInfo {
    /// A plain number of this many bits.
    pub fn new(kind: &str, role: Role, bits: u32) -> Self {
        let mask = u64::MAX >> (u64::BITS - bits);
        Self {
            kind: kind.to_owned(),
            index: None,
            fields: Vec::new(),
            mask,
            role,
            allocation: None,
        }
    }

    /// Such as `gate[1]`.
    pub fn name(&self) -> String {
        match self.index {
            None => self.kind.clone(),
            Some(index) => format!("{}[{index}]", self.kind),
        }
    }

    /// Such as `IdleArmed+Requested gen=1`. Empty for a plain number.
    pub fn decode(&self, value: u64) -> String {
        // Slots count from 1, so a location that names one is empty at 0.
        if value == 0 && matches!(self.fields[..], [Field { name: "slot", .. }]) {
            return "empty".into();
        }
        let (flags, numbers): (Vec<&Field>, Vec<&Field>) =
            self.fields.iter().partition(|field| field.bits == 1);
        let set: Vec<_> = flags.iter().filter(|f| f.of(value) != 0).map(|f| f.name).collect();
        let mut parts = Vec::new();
        if !flags.is_empty() {
            parts.push(if set.is_empty() { "none".to_owned() } else { set.join("+") });
        }
        parts.extend(numbers.iter().map(|field| format!("{}={}", field.name, field.of(value))));
        let bits_of = |field: &Field| field.of(u64::MAX).checked_shl(field.shift).unwrap_or(0);
        let unnamed = self.fields.iter().fold(value, |left, field| left & !bits_of(field));
        if !parts.is_empty() && unnamed != 0 {
            parts.push(format!("other={unnamed:#x}"));
        }
        parts.join(" ")
    }
}

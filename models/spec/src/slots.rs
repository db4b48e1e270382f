//! Handles, and the table of slots that they name.

use crate::{Refusal, require};

const SLOT_BITS: u32 = 20;

/// What a producer holds: two plain numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle {
    /// The slot, from 1, in the low 20 bits. The high 12 are bits 32 to 43 of the generation.
    pub slot: u32,
    /// The low 32 bits of the generation, which counts from 1.
    pub generation: u32,
}

impl Handle {
    fn pack(slot: u32, generation: u64) -> Self {
        let high = (generation >> 32) as u32;
        Self { slot: slot | high << SLOT_BITS, generation: generation as u32 }
    }

    pub(crate) fn unpack(self) -> (u32, u64) {
        let high = u64::from(self.slot >> SLOT_BITS);
        (self.slot % (1 << SLOT_BITS), high << 32 | u64::from(self.generation))
    }
}

/// The life of a gate or a wait, between being opened and being retired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Life {
    /// Producers are let in.
    #[default]
    Active,
    /// Producers hear closed.
    Closing,
    /// The owner has recorded that the producers are gone.
    Quiesced,
}

/// Why a handle names nothing.
#[derive(Clone, Copy)]
pub(crate) enum Miss {
    Invalid,
    Stale,
    Retired,
}

impl From<Miss> for Refusal {
    fn from(miss: Miss) -> Self {
        Refusal(match miss {
            Miss::Invalid => "the handle is invalid",
            Miss::Stale => "the handle is of another generation",
            Miss::Retired => "the handle is retired",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Slot<T> {
    generation: u64,
    value: Option<T>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slots<T> {
    capacity: u32,
    last_generation: u64,
    /// The slots that were ever used; slot 1 comes first.
    used: Vec<Slot<T>>,
    free: Vec<u32>,
    occupied: usize,
}

impl<T> Slots<T> {
    pub fn new(capacity: u32, generation_bits: u32) -> Self {
        Self {
            capacity: capacity.min((1 << SLOT_BITS) - 1),
            last_generation: (1 << generation_bits.clamp(1, 44)) - 1,
            used: Vec::new(),
            free: Vec::new(),
            occupied: 0,
        }
    }

    /// Takes the slot that was freed last, or else the first that was never used.
    pub fn occupy(&mut self, value: T) -> Result<u32, Refusal> {
        if self.free.is_empty() {
            require(self.used.len() < self.capacity as usize, Refusal::NO_SLOT)?;
            self.used.push(Slot { generation: 0, value: None });
        }
        let slot = self.free.pop().unwrap_or(self.used.len() as u32);
        self.used[slot as usize - 1].value = Some(value);
        self.occupied += 1;
        Ok(slot)
    }

    /// Starts a slot's next generation, which makes its earlier handles stale.
    pub fn renew(&mut self, slot: u32) -> Result<Handle, Refusal> {
        let generation = &mut self.used[slot as usize - 1].generation;
        require(*generation < self.last_generation, "the slot has used its last generation")?;
        *generation += 1;
        Ok(self.handle(slot))
    }

    pub fn open(&mut self, value: T) -> Result<Handle, Refusal> {
        let slot = self.occupy(value)?;
        self.renew(slot)
    }

    /// Empties a slot. One that has used its last generation stays out of service.
    pub fn vacate(&mut self, slot: u32) {
        let entry = &mut self.used[slot as usize - 1];
        entry.value = None;
        self.occupied -= 1;
        if entry.generation < self.last_generation {
            self.free.push(slot);
        }
    }

    pub fn handle(&self, slot: u32) -> Handle {
        Handle::pack(slot, self.used[slot as usize - 1].generation)
    }

    pub fn get(&self, handle: Handle) -> Result<&T, Miss> {
        let (slot, generation) = handle.unpack();
        if slot == 0 || slot > self.capacity || generation == 0 {
            return Err(Miss::Invalid);
        }
        let entry = self.used.get(slot as usize - 1).filter(|entry| entry.generation == generation);
        entry.ok_or(Miss::Stale)?.value.as_ref().ok_or(Miss::Retired)
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T, Miss> {
        self.get(handle)?;
        Ok(self.at(handle.unpack().0))
    }

    pub fn at(&mut self, slot: u32) -> &mut T {
        self.used[slot as usize - 1].value.as_mut().expect("the slot is occupied")
    }

    /// The value of a handle that the spec itself keeps, and so knows to be live.
    pub fn live(&mut self, handle: Handle) -> &mut T {
        self.at(handle.unpack().0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle, &T)> {
        let slots = (1..).zip(&self.used);
        slots.filter_map(|(slot, entry)| Some((self.handle(slot), entry.value.as_ref()?)))
    }

    pub fn occupied(&self) -> usize {
        self.occupied
    }
}

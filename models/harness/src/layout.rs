//! Finds the core's words and their fields by name, so that no check repeats a bit position.

use corogate_engine::model::LocationInfo;
use corogate_engine::op::LocationId;
use corogate_engine::runtime::Builder;

/// The words of a model at one moment of its setup.
pub struct Layout(Vec<(LocationId, LocationInfo)>);

impl Layout {
    pub fn of(builder: &Builder) -> Self {
        Self(builder.locations())
    }

    pub fn ids(&self) -> impl Iterator<Item = LocationId> {
        self.0.iter().map(|(id, _)| *id)
    }

    /// Every word of one kind, by slot.
    pub fn all(&self, kind: &str) -> Vec<LocationId> {
        self.0.iter().filter(|(_, info)| info.kind == kind).map(|(id, _)| *id).collect()
    }

    /// The first word of one kind.
    pub fn word(&self, kind: &str) -> LocationId {
        *self.all(kind).first().unwrap_or_else(|| panic!("the core has no word named {kind}"))
    }

    /// The bits of a field. None, if the model has no word of that kind.
    pub fn mask(&self, kind: &str, field: &str) -> u64 {
        let Some((_, info)) = self.0.iter().find(|(_, info)| info.kind == kind) else { return 0 };
        let found = info.fields.iter().find(|found| found.name == field);
        let field = found.unwrap_or_else(|| panic!("the word {kind} has no field named {field}"));
        (field.of(u64::MAX) << field.shift) & info.mask
    }
}

/// The number that `word` holds under `mask`.
pub fn number(word: u64, mask: u64) -> u64 {
    (word & mask) >> mask.trailing_zeros()
}

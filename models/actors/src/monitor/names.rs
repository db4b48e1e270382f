//! The properties and the outcomes, and their names.

macro_rules! named {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident $name:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $kind {
            $($variant,)*
        }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

named! {
    /// What must hold in every state.
    Property {
        NoLostWake "no-lost-wake"
        OneDoorbell "one-doorbell"
        CloseIsExact "close-is-exact"
        PinHoldsClose "pin-holds-close"
        NoTouchAfterRelease "no-touch-after-release"
        StaleIsHarmless "stale-is-harmless"
        OneOutcome "one-outcome"
        DestroyOnce "destroy-once"
        HandleFreeClose "handle-free-close"
        NoFalseRefusal "no-false-refusal"
    }
}

named! {
    /// What must happen on some path.
    Outcome {
        RequestBeforeLastDestroyed "request-before-last-destroyed"
        RequestCoalesced "request-coalesced"
        RequestClosedDuringJoin "request-closed-during-join"
        RequestAfterConfirm "request-after-confirm"
        RequestStale "request-stale"
        PinRefused "pin-refused"
        ConfirmFindsProducer "confirm-finds-producer"
        RepeatDuringLaterDestroy "repeat-during-later-destroy"
        RepeatDuringJoin "repeat-during-join"
        RepeatAfterConfirm "repeat-after-confirm"
        JoinFindsCallback "join-finds-callback"
        JoinAnsweredAfterConfirm "join-answered-after-confirm"
        PostKeepsOwnerAwake "post-keeps-owner-awake"
        RingBeforeBlock "ring-before-block"
        RingEndsBlock "ring-ends-block"
        RingDuringJoin "ring-during-join"
        PostDuplicate "post-duplicate"
        PostClosed "post-closed"
        PostStale "post-stale"
        PostBeatsWaitClose "post-beats-wait-close"
        CancelWins "cancel-wins"
        SealBetweenPostAndRequest "seal-between-post-and-request"
        OpenWaitCancelled "open-wait-cancelled"
        OpenWaitCompleted "open-wait-completed"
    }
}

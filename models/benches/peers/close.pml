/* request-vs-terminal-close. Define QUIESCE_IGNORES_PIN to plant that fault. */

#include "gate.pml"

active proctype owner() {
  LOCALS;
  gate = gate | SHUT;
  acknowledge();
  seal_and_confirm()
}

active [N] proctype producer() {
  LOCALS;
  bit is_pinned;
  if
  :: true ->
    ok = IS_OPEN(gate);
    if
    :: ok ->
      ENTER(is_pinned = ok; pinned = pinned + ok; assert(!(ok && gate & (QUIESCED | FREE))); ok = 0)
    :: else
    fi
  :: true
  fi;
  request();
  if
  :: is_pinned -> LEAVE(pinned--; is_pinned = 0)
  :: else
  fi
}

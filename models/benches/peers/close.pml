/* request-vs-terminal-close. Define QUIESCE_IGNORES_PIN to plant that fault. */

#include "gate.pml"

active proctype owner() {
  byte seen;
  TERMINAL_CLOSE
}

active [N] proctype producer() {
  byte seen;
  bit is_pinned;
  if
  :: goto request
  :: atomic { BRANCH(IS_OPEN(gate), skip, goto request) }
  fi;
  ENTER(pin, assert(!(gate & (QUIESCED | FREE))); pinned++; is_pinned = 1; GO(request), GO(request));
  REQUEST(BRANCH(is_pinned, GO(unpin), GO(end)));
  LEAVE(unpin, pinned--; is_pinned = 0; GO(end));
end:
  false
}

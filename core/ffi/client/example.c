// The smallest client, in C99: one task parks, is notified, and ends through the terminal close.
#include <corogate.h>
#include <stdio.h>
#include <stdlib.h>

static CorogateStatus check(CorogateStatus status) {
  if (status < 0) {
    fprintf(stderr, "corogate: %s\n", corogate_status_text(status));
    abort();
  }
  return status;
}

static void ring(void *rung) { *(bool *)rung = true; }

// A frame is whatever the runtime likes. This one parks once and then returns.
typedef struct {
  CorogateWait wait;
  int resumes;
} Frame;

static CorogateReport resume(Frame *frame) {
  const uint32_t reason = ++frame->resumes == 1 ? COROGATE_REASON_PARK : COROGATE_REASON_RETURN;
  return (CorogateReport){.reason = reason, .wait = frame->wait};
}

// Runs the first ready task until it yields, parks or ends.
static uint32_t run_turn(CorogateExecutor *executor) {
  CorogateStep step;
  check(corogate_step_next(executor, &step));
  for (;;) {
    Frame *frame = step.frame;
    switch (step.kind) {
    case COROGATE_KIND_CHECK_RESUME:
    case COROGATE_KIND_CHECK_DESTROY:
      check(corogate_step_checked(executor, &step, frame->resumes == 2));
      break;
    case COROGATE_KIND_RESUME:
      check(corogate_step_resumed(executor, &step, resume(frame)));
      break;
    case COROGATE_KIND_DESTROY:
      check(corogate_step_destroyed(executor, &step));
      break;
    default:
      return step.kind;
    }
  }
}

int main(void) {
  CorogateRegistry *registry;
  CorogateInbox *inbox;
  CorogateExecutor *executor;
  CorogateGate gate;
  check(corogate_registry_create(1, &registry));
  check(corogate_inbox_create(16, 16, &inbox));
  check(corogate_executor_create(registry, inbox, 16, &executor));
  check(corogate_gate_register(registry, &gate));
  check(corogate_executor_bind(executor, gate));

  Frame frame = {.resumes = 0};
  CorogateTask task;
  check(corogate_wait_open(executor, &frame.wait));
  check(corogate_task_spawn(executor, &frame, &task));
  run_turn(executor);
  check(corogate_sleep_prepare(executor));

  // The producer's part, which any thread may play while the owner blocks on its doorbell.
  bool rung = false;
  check(corogate_inbox_post(inbox, frame.wait, 42));
  check(corogate_gate_request(registry, gate, ring, &rung));

  check(corogate_sleep_leave(executor));
  run_turn(executor);
  CorogateStep end;
  while (check(corogate_close_confirm_terminal(executor, &end)) == COROGATE_STATUS_LOST) {
  }

  uint64_t value = 0;
  check(corogate_wait_outcome(executor, frame.wait, &value));
  check(corogate_wait_retire(executor, frame.wait));
  check(corogate_executor_destroy(&executor));
  check(corogate_inbox_destroy(&inbox));
  check(corogate_registry_destroy(&registry));
  return rung && value == 42 && end.kind == COROGATE_KIND_COMPLETE ? EXIT_SUCCESS : EXIT_FAILURE;
}

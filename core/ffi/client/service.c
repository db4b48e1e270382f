// A runtime that lives long: it sleeps with no task, gives a job a deadline, cancels the job when
// that passes, and closes on a signal.
#include <corogate.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static CorogateRegistry *registry;
static CorogateExecutor *executor;
static CorogateGate gate;
static sem_t doorbell;

// The one frame, which waits for an answer that never comes.
static struct {
  CorogateTask task;
  CorogateWait wait;
  struct timespec deadline;
  bool is_parked;
  CorogateStatus outcome;
} job;

static CorogateStatus check(CorogateStatus status) {
  if (status < 0) {
    fprintf(stderr, "corogate: %s\n", corogate_status_text(status));
    abort();
  }
  return status;
}

static void ring(void *semaphore) { sem_post(semaphore); }

static void on_signal(int number) {
  (void)number;
  corogate_gate_stop(registry, gate, ring, &doorbell);
}

static CorogateReport resume(void) {
  check(corogate_wait_open(executor, &job.wait));
  clock_gettime(CLOCK_REALTIME, &job.deadline);
  job.is_parked = true;
  return (CorogateReport){.reason = COROGATE_REASON_PARK, .wait = job.wait};
}

static void destroy(void) {
  uint64_t value;
  job.outcome = check(corogate_wait_abandon(executor, job.wait, &value));
}

// Returns the step that ended the turn.
static uint32_t run_turn(void) {
  CorogateStep step;
  check(corogate_step_next(executor, &step));
  for (;;) {
    switch (step.kind) {
    case COROGATE_KIND_CHECK_RESUME:
      check(corogate_step_checked(executor, &step, false));
      break;
    case COROGATE_KIND_RESUME:
      check(corogate_step_resumed(executor, &step, resume()));
      break;
    case COROGATE_KIND_CANCEL_DESTROY:
      destroy();
      check(corogate_step_destroyed(executor, &step));
      break;
    default:
      return step.kind;
    }
  }
}

static void sleep_until_ring_or_deadline(void) {
  if (check(corogate_sleep_prepare(executor)) != COROGATE_STATUS_ASLEEP) {
    return;
  }
  if (!job.is_parked) {
    // Stands for a Ctrl-C that comes while the executor is asleep with no task.
    raise(SIGINT);
    sem_wait(&doorbell);
  } else if (sem_timedwait(&doorbell, &job.deadline) != 0) {
    job.is_parked = false;
    check(corogate_task_cancel(executor, job.task));
  }
  check(corogate_sleep_leave(executor));
}

static bool is_stopping(void) {
  bool answer;
  check(corogate_executor_is_stopping(executor, &answer));
  return answer;
}

int main(void) {
  if (corogate_version() != COROGATE_VERSION) {
    return EXIT_FAILURE;
  }
  CorogateInbox *inbox;
  sem_init(&doorbell, 0, 0);
  check(corogate_registry_create(1, &registry));
  check(corogate_inbox_create(16, 16, &inbox));
  check(corogate_executor_create(registry, inbox, 16, &executor));
  check(corogate_gate_register(registry, &gate));
  check(corogate_executor_bind(executor, gate));
  check(corogate_executor_set_keep_alive(executor, true));
  const struct sigaction action = {.sa_handler = on_signal};
  sigaction(SIGINT, &action, NULL);

  check(corogate_task_spawn(executor, &job, &job.task));
  while (!is_stopping()) {
    if (run_turn() == COROGATE_KIND_NONE) {
      sleep_until_ring_or_deadline();
    }
    CorogateWait wait;
    uint64_t value;
    while (corogate_wait_take_abandoned(executor, &wait, &value) == COROGATE_STATUS_COMPLETED) {
      // Free what `value` owns here.
    }
  }

  check(corogate_close_begin_teardown(executor));
  while (check(corogate_close_confirm(executor)) == COROGATE_STATUS_LOST) {
  }
  // The handler must not outlive the registry.
  signal(SIGINT, SIG_DFL);
  check(corogate_executor_destroy(&executor));
  check(corogate_inbox_destroy(&inbox));
  check(corogate_registry_destroy(&registry));
  return job.outcome == COROGATE_STATUS_CANCELLED ? EXIT_SUCCESS : EXIT_FAILURE;
}

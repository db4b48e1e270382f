#include "runtime.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

void require(bool holds, const char *file, int line) {
  if (!holds) {
    std::fprintf(stderr, "%s:%d: check failed\n", file, line);
    std::abort();
  }
}

void expect(CorogateStatus status, CorogateStatus expected, const char *file, int line) {
  if (status != expected) {
    std::fprintf(stderr, "got \"%s\", expected \"%s\"\n", corogate_status_text(status),
                 corogate_status_text(expected));
  }
  require(status == expected, file, line);
}

void Coroutine::promise_type::unhandled_exception() {
  try {
    throw;
  } catch (const Panic &panic) {
    report.reason = COROGATE_REASON_PANIC;
    report.value = panic.value;
  }
}

namespace {

Suspension because(CorogateReason reason, void *child = nullptr, CorogateWait wait = {}) {
  return {{}, {.reason = reason, .child = child, .wait = wait, .value = 0}};
}

void ring(void *doorbell) { require(sem_post(static_cast<sem_t *>(doorbell)) == 0); }

// Repeats a confirm until every producer has left.
template <typename Confirm> void join(Confirm confirm) {
  CorogateStatus status = confirm();
  for (; status == COROGATE_STATUS_LOST; status = confirm()) {
    std::this_thread::yield();
  }
  expect(status);
}

} // namespace

Suspension yield() { return because(COROGATE_REASON_YIELD); }
Suspension suspend() { return because(COROGATE_REASON_SUSPEND); }
Suspension park(CorogateWait wait) { return because(COROGATE_REASON_PARK, nullptr, wait); }
Suspension operator co_await(Coroutine child) {
  return because(COROGATE_REASON_AWAIT, child.frame.address());
}

CorogateStatus Producer::request() const {
  const CorogateStatus heard = corogate_gate_request(registry, gate, ring, doorbell);
  require(heard > COROGATE_STATUS_OK);
  return heard;
}

CorogateStatus Producer::post(CorogateWait wait, uint64_t value) const {
  const CorogateStatus heard = corogate_inbox_post(inbox, wait, value);
  if (heard == COROGATE_STATUS_POSTED) {
    request();
  }
  return heard;
}

CorogateStatus Producer::wake(CorogateWake task) const {
  const CorogateStatus heard = corogate_inbox_wake(inbox, task);
  if (heard == COROGATE_STATUS_POSTED) {
    request();
  }
  return heard;
}

Runtime::Runtime() {
  expect(corogate_registry_create(1, &registry_));
  expect(corogate_inbox_create(8, 8, &inbox_));
  expect(corogate_executor_create(registry_, inbox_, 64, &executor_));
  bind();
}

Runtime::~Runtime() {
  expect(corogate_executor_destroy(&executor_));
  expect(corogate_inbox_destroy(&inbox_));
  expect(corogate_registry_destroy(&registry_));
}

Producer Runtime::producer() const { return {registry_, inbox_, gate_, doorbell_.get()}; }

void Runtime::bind() {
  doorbell_ = std::make_unique<sem_t>();
  require(sem_init(doorbell_.get(), 0, 0) == 0);
  expect(corogate_gate_register(registry_, &gate_));
  expect(corogate_executor_bind(executor_, gate_));
}

CorogateTask Runtime::spawn(Coroutine root) {
  CorogateTask task;
  expect(corogate_task_spawn(executor_, root.frame.address(), &task));
  return task;
}

CorogateWake Runtime::wake_handle(CorogateTask task) {
  CorogateWake wake;
  expect(corogate_task_wake_handle(executor_, task, &wake));
  return wake;
}

CorogateWait Runtime::open_wait() {
  CorogateWait wait;
  expect(corogate_wait_open(executor_, &wait));
  return wait;
}

Outcome Runtime::finish_wait(CorogateWait wait) {
  Outcome outcome{};
  expect(corogate_wait_close(executor_, wait));
  outcome.status = corogate_wait_quiesce(executor_, wait, &outcome.value);
  expect(corogate_wait_retire(executor_, wait));
  return outcome;
}

CorogateStep Runtime::run_to_next_end() {
  for (;;) {
    const CorogateStep step = run_turn();
    switch (step.kind) {
    case COROGATE_KIND_NONE:
      sleep();
      break;
    case COROGATE_KIND_YIELDED:
    case COROGATE_KIND_PARKED:
      break;
    case COROGATE_KIND_TERMINAL_CLOSE:
      require(step.frame == nullptr);
      return confirm_terminal();
    default:
      return step;
    }
  }
}

CorogateStep Runtime::run_turn() {
  CorogateStep step;
  expect(corogate_step_next(executor_, &step));
  return act(step);
}

CorogateStep Runtime::act(CorogateStep step) {
  for (;;) {
    const auto frame = Coroutine::Handle::from_address(step.frame);
    switch (step.kind) {
    case COROGATE_KIND_CHECK_RESUME:
    case COROGATE_KIND_CHECK_DESTROY:
      expect(corogate_step_checked(executor_, &step, frame.done()));
      break;
    case COROGATE_KIND_RESUME:
      frame.resume();
      expect(corogate_step_resumed(executor_, &step, frame.promise().report));
      break;
    case COROGATE_KIND_DESTROY:
    case COROGATE_KIND_PANIC_DESTROY:
    case COROGATE_KIND_CANCEL_DESTROY:
      destroy(frame, step.kind);
      expect(corogate_step_destroyed(executor_, &step));
      break;
    default:
      return step;
    }
  }
}

void Runtime::destroy(Coroutine::Handle frame, uint32_t kind) {
  destroys_.push_back(kind);
  const Plant planted = std::exchange(plant, Plant::Nothing);
  if (planted == Plant::DoubleDestroy) {
    frame.destroy();
  }
  if (planted != Plant::Leak) {
    frame.destroy();
  }
}

void Runtime::sleep() {
  const CorogateStatus sleep = corogate_sleep_prepare(executor_);
  if (sleep == COROGATE_STATUS_AWAKE) {
    return;
  }
  expect(sleep, COROGATE_STATUS_ASLEEP);
  ++sleeps;
  require(sem_wait(doorbell_.get()) == 0 || errno == EINTR);
  expect(corogate_sleep_leave(executor_));
}

CorogateStep Runtime::confirm_terminal() {
  CorogateStep end{};
  join([&] { return corogate_close_confirm_terminal(executor_, &end); });
  free_doorbell();
  return end;
}

void Runtime::confirm_close() {
  join([&] { return corogate_close_confirm(executor_); });
  free_doorbell();
}

void Runtime::free_doorbell() {
  require(sem_destroy(doorbell_.get()) == 0);
  doorbell_.reset();
}

int Runtime::shut_down() {
  expect(corogate_shutdown_begin(executor_));
  for (int cancelled = 0;; ++cancelled) {
    CorogateStep step;
    expect(corogate_shutdown_next(executor_, &step));
    if (step.kind == COROGATE_KIND_NONE) {
      expect(corogate_shutdown_finish(executor_));
      return cancelled;
    }
    require(act(step).kind == COROGATE_KIND_CANCEL_COMPLETE);
  }
}

std::vector<Outcome> Runtime::retire_waits() {
  std::vector<Outcome> outcomes;
  CorogateWait wait;
  while (corogate_wait_oldest(executor_, &wait) == COROGATE_STATUS_OK) {
    Outcome outcome{};
    outcome.status = corogate_wait_take(executor_, wait, &outcome.value);
    if (outcome.status == COROGATE_STATUS_CONSUMED) {
      // By the task that was parked on it.
      outcome.status = corogate_wait_outcome(executor_, wait, &outcome.value);
    }
    expect(corogate_wait_retire(executor_, wait));
    outcomes.push_back(outcome);
  }
  return outcomes;
}

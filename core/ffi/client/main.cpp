// Runs real coroutines through each path of the protocol. An argument plants a bug instead.
#include "runtime.hpp"

#include <array>
#include <cstdio>
#include <string_view>
#include <thread>

namespace {

// The racing scenarios repeat this often.
constexpr int ROUNDS = 200;

using Log = std::vector<int>;
using Kinds = std::vector<uint32_t>;

// A coroutine's parameter lives until its frame is destroyed, so this records that moment.
auto logs_destroy(Log &log, int id) {
  auto record = [id](Log *into) { into->push_back(id); };
  return std::unique_ptr<Log, decltype(record)>(&log, record);
}
using Witness = decltype(logs_destroy(std::declval<Log &>(), 0));

// Frames that await each other, numbered from `depth` down to 1, with `leaf` at the bottom.
Coroutine chain_frame(Log &log, int depth, Coroutine leaf, Witness /*witness*/);
Coroutine chain(Log &log, int depth, Coroutine leaf) {
  return depth == 0 ? leaf : chain_frame(log, depth, leaf, logs_destroy(log, depth));
}
Coroutine chain_frame(Log &log, int depth, Coroutine leaf, Witness /*witness*/) {
  co_await chain(log, depth - 1, leaf);
}

Coroutine takes_turns(Log &log, int id) {
  for (int turn = 0; turn < 2; ++turn) {
    log.push_back(id);
    co_await yield();
  }
}

Coroutine panics(uint64_t value) {
  co_await yield();
  throw Panic{value};
}

Coroutine parks_on(CorogateWait wait) { co_await park(wait); }

Coroutine receives(Runtime &runtime, CorogateWait wait, Outcome &outcome) {
  co_await park(wait);
  outcome = runtime.finish_wait(wait);
}

Coroutine counts_up_to(const std::atomic<int> &count, int goal) {
  while (count.load(std::memory_order_relaxed) < goal) {
    co_await suspend();
  }
}

Coroutine spins_to_safepoint(Runtime &runtime) {
  for (bool should_yield = false; !should_yield;) {
    expect(corogate_executor_should_yield(runtime.executor(), &should_yield));
  }
  co_await yield();
}

Coroutine never_ends() {
  for (;;) {
    co_await yield();
  }
}

// Requests without a break, until the gate turns it away.
std::jthread endless_requester(Producer producer) {
  return std::jthread([producer] {
    for (CorogateStatus heard{}; heard != COROGATE_STATUS_CLOSED && heard != COROGATE_STATUS_STALE;
         std::this_thread::yield()) {
      heard = producer.request();
    }
  });
}

// The outcome that a wait must have, given what its only producer heard.
Outcome outcome_for(CorogateStatus heard, uint64_t value) {
  if (heard == COROGATE_STATUS_POSTED) {
    return {COROGATE_STATUS_COMPLETED, value};
  }
  expect(heard, COROGATE_STATUS_CLOSED);
  return {COROGATE_STATUS_CANCELLED, 0};
}

void await_chain() {
  Runtime runtime;
  Log destroyed;
  Log turns;
  const CorogateTask first = runtime.spawn(chain(destroyed, 3, takes_turns(turns, 1)));
  runtime.spawn(takes_turns(turns, 2));
  const CorogateStep end = runtime.run_to_next_end();
  require(end.kind == COROGATE_KIND_COMPLETE && end.task.slot == first.slot);
  require(runtime.run_to_next_end().kind == COROGATE_KIND_COMPLETE);
  require(turns == Log{1, 2, 1, 2});
  require(destroyed == Log{1, 2, 3});
}

void park_and_race_two_posts() {
  Runtime runtime;
  Log destroyed;
  Outcome outcome{};
  const CorogateWait wait = runtime.open_wait();
  runtime.spawn(chain(destroyed, 2, receives(runtime, wait, outcome)));
  std::array<CorogateStatus, 2> heard{};
  auto post = [&, producer = runtime.producer()](uint64_t value) {
    while (runtime.sleeps == 0) {
      std::this_thread::yield();
    }
    heard.at(value) = producer.post(wait, value);
  };
  {
    const std::array threads{std::jthread(post, 0), std::jthread(post, 1)};
    require(runtime.run_to_next_end().kind == COROGATE_KIND_COMPLETE);
  }
  expect(outcome.status, COROGATE_STATUS_COMPLETED);
  expect(heard.at(outcome.value), COROGATE_STATUS_POSTED);
  require(heard.at(1 - outcome.value) != COROGATE_STATUS_POSTED);
}

void task_wakes() {
  constexpr int WAKES = 100;
  Runtime runtime;
  std::atomic<int> count = 0;
  const CorogateWake task = runtime.wake_handle(runtime.spawn(counts_up_to(count, 2 * WAKES)));
  auto wake = [&, producer = runtime.producer()] {
    for (int sent = 0; sent < WAKES; ++sent) {
      count.fetch_add(1, std::memory_order_relaxed);
      producer.wake(task);
    }
  };
  const std::array threads{std::jthread(wake), std::jthread(wake)};
  require(runtime.run_to_next_end().kind == COROGATE_KIND_COMPLETE);
}

void safepoint() {
  Runtime runtime;
  runtime.spawn(spins_to_safepoint(runtime));
  const std::jthread requester = endless_requester(runtime.producer());
  require(runtime.run_to_next_end().kind == COROGATE_KIND_COMPLETE);
}

void panic_in_last_task() {
  Runtime runtime;
  Log destroyed;
  runtime.spawn(chain(destroyed, 2, panics(41)));
  const CorogateStep end = runtime.run_to_next_end();
  require(end.kind == COROGATE_KIND_PANIC_COMPLETE && end.value == 41);
  require(destroyed == Log{1, 2});
  require(runtime.destroys() ==
          Kinds{COROGATE_KIND_DESTROY, COROGATE_KIND_PANIC_DESTROY, COROGATE_KIND_PANIC_DESTROY});
}

void cancel_a_wait() {
  Runtime runtime;
  const CorogateWait wait = runtime.open_wait();
  runtime.spawn(parks_on(wait));
  require(runtime.run_turn().kind == COROGATE_KIND_PARKED);
  uint64_t value = 0;
  expect(corogate_wait_close(runtime.executor(), wait));
  expect(runtime.producer().post(wait, 1), COROGATE_STATUS_CLOSED);
  expect(corogate_wait_quiesce(runtime.executor(), wait, &value), COROGATE_STATUS_CANCELLED);
  require(runtime.run_to_next_end().kind == COROGATE_KIND_COMPLETE);
  require(runtime.retire_waits() == std::vector<Outcome>{{COROGATE_STATUS_CANCELLED, 0}});
}

void close_between_tasks() {
  Runtime runtime;
  Log destroyed;
  runtime.spawn(chain(destroyed, 2, never_ends()));
  require(runtime.run_turn().kind == COROGATE_KIND_YIELDED);
  const Producer old = runtime.producer();
  expect(old.request(), COROGATE_STATUS_PUBLISHED);
  expect(corogate_close_begin(runtime.executor()), COROGATE_STATUS_LOST);
  expect(corogate_executor_poll(runtime.executor()));
  expect(corogate_close_begin(runtime.executor()));
  runtime.confirm_close();

  runtime.bind();
  expect(old.request(), COROGATE_STATUS_STALE);
  require(runtime.run_turn().kind == COROGATE_KIND_YIELDED);
  expect(corogate_close_begin(runtime.executor()));
  runtime.confirm_close();
  require(runtime.shut_down() == 1);
  require(destroyed == Log{1, 2});
  require(runtime.destroys() == Kinds(3, COROGATE_KIND_CANCEL_DESTROY));
}

void fatal_panic_tears_down_peers() {
  Runtime runtime;
  Log destroyed;
  const CorogateWait wait = runtime.open_wait();
  const CorogateWait silent = runtime.open_wait();
  runtime.spawn(chain(destroyed, 2, parks_on(silent)));
  runtime.spawn(never_ends());
  runtime.spawn(panics(7));
  CorogateStatus heard{};
  {
    const Producer producer = runtime.producer();
    const std::jthread requester = endless_requester(producer);
    const std::jthread poster([&] { heard = producer.post(wait, 5); });
    const CorogateStep end = runtime.run_to_next_end();
    require(end.kind == COROGATE_KIND_PANIC_COMPLETE && end.value == 7);
    expect(corogate_close_begin_teardown(runtime.executor()));
    runtime.confirm_close();
    require(runtime.shut_down() == 2);
  }
  require(destroyed == Log{1, 2});
  require(runtime.retire_waits() ==
          std::vector<Outcome>{outcome_for(heard, 5), {COROGATE_STATUS_CANCELLED, 0}});
}

void terminal_close_with_an_open_wait() {
  Runtime runtime;
  Log turns;
  const CorogateWait wait = runtime.open_wait();
  runtime.spawn(takes_turns(turns, 1));
  CorogateStatus heard{};
  {
    const Producer producer = runtime.producer();
    const std::jthread requester = endless_requester(producer);
    const std::jthread poster([&] { heard = producer.post(wait, 9); });
    require(runtime.run_to_next_end().kind == COROGATE_KIND_COMPLETE);
  }
  require(runtime.retire_waits() == std::vector{outcome_for(heard, 9)});
}

// Only the library reads the freed memory, so a report shows that it is instrumented too.
void post_to_a_freed_inbox() {
  CorogateInbox *inbox = nullptr;
  expect(corogate_inbox_create(1, 1, &inbox));
  const CorogateInbox *dangling = inbox;
  expect(corogate_inbox_destroy(&inbox));
  corogate_inbox_post(dangling, {1, 1}, 0);
}

void run(const char *name, void (*scenario)(), int rounds = 1) {
  for (int round = 0; round < rounds; ++round) {
    scenario();
  }
  std::printf("ok %s\n", name);
}

int run_planted(std::string_view bug) {
  if (bug == "freed-inbox") {
    post_to_a_freed_inbox();
  } else if (bug == "leak" || bug == "double-destroy") {
    Runtime::plant = bug == "leak" ? Plant::Leak : Plant::DoubleDestroy;
    panic_in_last_task();
  } else {
    std::fputs("usage: client [double-destroy | leak | freed-inbox]\n", stderr);
    return 2;
  }
  return 0;
}

} // namespace

int main(int count, char **arguments) {
  if (count > 1) {
    return run_planted(arguments[1]);
  }
  run("await chain", await_chain);
  run("park, and race two posts", park_and_race_two_posts, ROUNDS);
  run("task wakes", task_wakes, ROUNDS);
  run("safepoint", safepoint);
  run("panic in the last task", panic_in_last_task);
  run("cancel a wait", cancel_a_wait);
  run("close between tasks, bind again, cancel", close_between_tasks);
  run("a fatal panic tears down its peers", fatal_panic_tears_down_peers, ROUNDS);
  run("terminal close with an open wait", terminal_close_with_an_open_wait, ROUNDS);
}

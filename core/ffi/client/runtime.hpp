// A small runtime that runs C++20 coroutines on corogate's C interface.
#pragma once

#include <corogate.h>
#include <semaphore.h>

#include <atomic>
#include <coroutine>
#include <cstdint>
#include <memory>
#include <vector>

// Ends the program with the caller's line, unless the condition holds or the status is as expected.
void require(bool holds, const char *file = __builtin_FILE(), int line = __builtin_LINE());
void expect(CorogateStatus status, CorogateStatus expected = COROGATE_STATUS_OK,
            const char *file = __builtin_FILE(), int line = __builtin_LINE());

// Thrown by a coroutine to panic.
struct Panic {
  uint64_t value;
};

// A coroutine that has not started. Spawning or awaiting it hands its frame to the executor.
struct [[nodiscard]] Coroutine {
  struct promise_type {
    CorogateReport report{};

    Coroutine get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() { report.reason = COROGATE_REASON_RETURN; }
    void unhandled_exception();
  };
  using Handle = std::coroutine_handle<promise_type>;

  Handle frame;
};

// Suspends the coroutine and leaves a report for the executor.
struct Suspension : std::suspend_always {
  CorogateReport report;

  void await_suspend(Coroutine::Handle frame) const noexcept { frame.promise().report = report; }
};

Suspension yield();
Suspension suspend();
Suspension park(CorogateWait wait);
Suspension operator co_await(Coroutine child);

// All that a producer thread holds. Join the thread before the runtime is destroyed.
struct Producer {
  const CorogateRegistry *registry;
  const CorogateInbox *inbox;
  CorogateGate gate;
  sem_t *doorbell;

  CorogateStatus request() const;
  CorogateStatus post(CorogateWait wait, uint64_t value) const;
  CorogateStatus wake(CorogateWake task) const;
};

// How a wait has ended.
struct Outcome {
  CorogateStatus status;
  uint64_t value;

  bool operator==(const Outcome &) const = default;
};

// What a planted bug does to the next frame that is destroyed.
enum class Plant : std::uint8_t { Nothing, DoubleDestroy, Leak };

class Runtime {
public:
  static inline Plant plant = Plant::Nothing;
  // How often the owner has committed to sleep. Any thread may read it.
  std::atomic<int> sleeps = 0;

  Runtime();
  ~Runtime();
  Runtime(const Runtime &) = delete;
  Runtime &operator=(const Runtime &) = delete;

  CorogateExecutor *executor() const { return executor_; }
  Producer producer() const;
  void bind();
  CorogateTask spawn(Coroutine root);
  CorogateWake wake_handle(CorogateTask task);
  CorogateWait open_wait();
  // Retires a wait whose post readied its task.
  Outcome finish_wait(CorogateWait wait);

  // Runs until a task ends, and returns that end. The last task ends through the terminal close.
  CorogateStep run_to_next_end();
  // Runs the first ready task until it yields, parks or ends.
  CorogateStep run_turn();
  // Joins a close between tasks or a teardown, after which the doorbell is freed.
  void confirm_close();
  // Cancels the tasks that a close left, and returns how many there were.
  int shut_down();
  std::vector<Outcome> retire_waits();

  // The kinds of the destroy actions so far.
  const std::vector<uint32_t> &destroys() const { return destroys_; }

private:
  CorogateStep act(CorogateStep step);
  void destroy(Coroutine::Handle frame, uint32_t kind);
  void sleep();
  void free_doorbell();
  CorogateStep confirm_terminal();

  CorogateRegistry *registry_ = nullptr;
  CorogateInbox *inbox_ = nullptr;
  CorogateExecutor *executor_ = nullptr;
  // On the heap and freed right after each confirm, so that a late ring is a sanitizer report.
  std::unique_ptr<sem_t> doorbell_;
  CorogateGate gate_{};
  std::vector<uint32_t> destroys_;
};

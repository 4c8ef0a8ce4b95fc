// Each thread runs until it ends or must wait, and each warp goes as far as it can before the next
// one starts. That is the schedule under which a missing barrier does the most harm.
#include "grid.h"

#include <signal.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "fibers.h"
#include "memory.h"
#include "tiles.h"
#include "traps.h"
#include "violations.h"

namespace emulator {
namespace {

using Lanes = unsigned long long;

enum class State { ready, at_barrier, at_shuffle, at_multiply, paused, finished };

struct Thread {
  Dim3 index;
  State state;
  Fiber* fiber;  // null until it starts
  int line;      // where it waits
  Shuffle kind;
  Lanes mask;
  unsigned long long value, received;
  unsigned operand;
  int width;
  TileType tile_type;
};

// The launch in progress. Kernels run under the state lock, so there is only one.
struct Launch {
  const Kernel* kernel;
  int warp_size;
  void** parameters;
  std::vector<Thread> threads;
  Thread* running;
  bool reversed;
  bool any_waited;  // in this block
  bool any_advanced;  // since paused threads last looked
  std::vector<char> dynamic_shared;
  std::string problem;
};

Launch& launch = *new Launch;
Fiber scheduler;
Fiber fibers[MOST_THREADS];
unsigned fibers_taken;
Fragments fragments[MOST_THREADS];  // by thread, while it waits at a matrix instruction

void enter(Thread& thread) {
  launch.running = &thread;
  launch.kernel->frame->thread = thread.index;
}

void yield(State state) {
  launch.running->state = state;
  launch.any_advanced |= state != State::paused;
  switch_fiber(*launch.running->fiber, scheduler);
}

void fail(const Thread& thread, const std::string& what) {
  Dim3 block = launch.kernel->frame->block;
  launch.problem = format("block (%u, %u, %u), thread (%u, %u, %u): ", block.x, block.y, block.z,
                          thread.index.x, thread.index.y, thread.index.z) +
                   what;
}

void abandon(const std::string& what) {
  fail(*launch.running, what);
  yield(State::finished);
}

// Until some thread of the block has to wait, one fiber runs them all in a plain loop. So a kernel
// without barriers or shuffles switches only once a block.
void fiber_main() {
  Thread* last = launch.reversed ? &launch.threads.front() : &launch.threads.back();
  for (;;) {
    launch.kernel->run(launch.parameters);
    if (launch.any_waited || launch.running == last) break;
    Thread& next = launch.running[launch.reversed ? -1 : 1];
    launch.running->state = State::finished;
    next.fiber = launch.running->fiber;
    enter(next);
  }
  yield(State::finished);
}

void on_barrier(int line) {
  launch.any_waited = true;
  launch.running->line = line;
  yield(State::at_barrier);
}

void on_pause(bool first, int line) {
  launch.any_waited = true;
  launch.any_advanced |= first;
  launch.running->line = line;
  yield(State::paused);
}

unsigned long long on_shuffle(Shuffle kind, Lanes mask, unsigned long long value, unsigned operand,
                              int width, int line) {
  Thread& thread = *launch.running;
  int lane = (&thread - launch.threads.data()) % launch.warp_size;
  if (!(mask >> lane & 1)) {
    abandon(format("lane %d is not in the mask of its shuffle at line %d", lane, line));
  }
  if (width < 1 || width > launch.warp_size || (width & (width - 1))) {
    abandon(format("the shuffle at line %d has width %d", line, width));
  }
  launch.any_waited = true;
  thread.line = line;
  thread.kind = kind;
  thread.mask = mask;
  thread.value = value;
  thread.operand = operand;
  thread.width = width;
  yield(State::at_shuffle);
  return thread.received;
}

void on_multiply(TileType type, void* sums, const unsigned* a, const unsigned* b, int line) {
  Thread& thread = *launch.running;
  Fragments& own = fragments[&thread - launch.threads.data()];
  std::memcpy(own.a, a, sizeof own.a);
  std::memcpy(own.b, b, sizeof own.b);
  std::memcpy(own.sums, sums, sizeof own.sums);
  launch.any_waited = true;
  thread.line = line;
  thread.tile_type = type;
  yield(State::at_multiply);
  std::memcpy(sums, own.sums, sizeof own.sums);
}

void on_misaligned(const void* address, const char* type, unsigned long alignment, int line) {
  abandon(format("misaligned access at line %d: %s needs %lu-byte alignment, and is at %s", line,
                 type, alignment, memory::describe(reinterpret_cast<Address>(address)).c_str()));
}

void on_fault(int signal, Address address) {
  if (signal == SIGFPE) abandon("integer division by zero, or one that overflows");
  if (signal == SIGILL) abandon("trap");
  abandon("illegal access at " + memory::describe(address));
}

void resume(Thread& thread) {
  if (!thread.fiber) {
    thread.fiber = &fibers[fibers_taken++];
    prepare(*thread.fiber, fiber_main);
  }
  enter(thread);
  switch_fiber(scheduler, *thread.fiber);
}

// A source outside the lane's own segment of the warp gives the lane its own value.
int source_lane(const Thread& thread, int lane) {
  long long first = lane / thread.width * thread.width, end = first + thread.width;
  long long operand = thread.operand;
  switch (thread.kind) {
    case Shuffle::down: return lane + operand < end ? lane + operand : lane;
    case Shuffle::up: return lane - operand >= first ? lane - operand : lane;
    case Shuffle::butterfly: return (lane ^ operand) < end ? lane ^ operand : lane;
    default: return first + operand % thread.width;
  }
}

// Completes the shuffle or ballot that `leader` waits at, if every lane in its mask has come.
bool exchange(Thread* warp, int lanes, const Thread& leader) {
  Lanes mask = leader.mask;
  auto takes_part = [&](int lane) { return lane < lanes && (mask >> lane & 1); };
  Lanes votes = 0;
  for (int lane = 0; lane < lanes; ++lane) {
    const Thread& other = warp[lane];
    bool arrived = other.state == State::at_shuffle && other.line == leader.line &&
                   other.kind == leader.kind && other.mask == mask;
    if (takes_part(lane) && !arrived) return false;
    if (takes_part(lane) && other.value) votes |= Lanes(1) << lane;
  }
  for (int lane = 0; lane < lanes; ++lane) {
    if (!takes_part(lane)) continue;
    if (leader.kind == Shuffle::ballot) {
      warp[lane].received = votes;
    } else {
      int source = source_lane(warp[lane], lane);
      warp[lane].received = takes_part(source) ? warp[source].value : ~0ull;  // undefined: poison
    }
    warp[lane].state = State::ready;
  }
  return true;
}

// Completes the matrix instruction that `leader` waits at, if all the lanes have come.
bool multiply(Thread* warp, int lanes, const Thread& leader) {
  auto arrived = [&](const Thread& other) {
    return other.state == State::at_multiply && other.line == leader.line &&
           other.tile_type == leader.tile_type;
  };
  if (lanes != TILE_LANES || !std::all_of(warp, warp + lanes, arrived)) return false;
  multiply_tiles(leader.tile_type, &fragments[warp - launch.threads.data()]);
  for (int lane = 0; lane < lanes; ++lane) warp[lane].state = State::ready;
  return true;
}

bool is_paused(const Thread& thread) { return thread.state == State::paused; }

// Runs a warp until each of its threads has finished, paused or reached a barrier.
void run_warp(Thread* warp, int lanes) {
  for (;;) {
    for (int step = 0; step < lanes; ++step) {
      Thread& thread = warp[launch.reversed ? lanes - 1 - step : step];
      if (thread.state == State::ready) resume(thread);
      if (!launch.problem.empty()) return;
    }
    const Thread* stuck = nullptr;
    bool progressed = false;
    for (int lane = 0; lane < lanes; ++lane) {
      State state = warp[lane].state;
      if (state != State::at_shuffle && state != State::at_multiply) continue;
      if ((state == State::at_shuffle ? exchange : multiply)(warp, lanes, warp[lane])) {
        progressed = true;
      } else {
        stuck = &warp[lane];
      }
    }
    if (progressed) continue;
    if (std::any_of(warp, warp + lanes, is_paused)) return;
    if (stuck && stuck->state == State::at_shuffle) {
      fail(*stuck, format("divergent shuffle at line %d: some lanes in its mask never reach it",
                          stuck->line));
    } else if (stuck) {
      fail(*stuck, format("divergent matrix instruction at line %d: not all 32 lanes reach it",
                          stuck->line));
    }
    return;
  }
}

// Lets the paused threads look again, if there are any.
bool end_pauses() {
  auto paused = std::find_if(launch.threads.begin(), launch.threads.end(), is_paused);
  if (paused == launch.threads.end()) return false;
  if (!launch.any_advanced) fail(*paused, format("deadlock at line %d", paused->line));
  launch.any_advanced = false;
  for (Thread& thread : launch.threads) {
    if (is_paused(thread)) thread.state = State::ready;
  }
  return true;
}

// Lets every thread past the barrier. Returns false when the block is over instead.
bool pass_barrier() {
  auto waits = [](const Thread& thread) { return thread.state == State::at_barrier; };
  auto waiting = std::find_if(launch.threads.begin(), launch.threads.end(), waits);
  if (waiting == launch.threads.end()) return false;
  for (Thread& thread : launch.threads) {
    if (!waits(thread) || thread.line != waiting->line) {
      fail(thread, format("divergent barrier: others wait at line %d, which it never reaches",
                          waiting->line));
      return false;
    }
    thread.state = State::ready;
  }
  return true;
}

void run_block() {
  const Kernel& kernel = *launch.kernel;
  std::memset(kernel.shared_start, memory::POISON, kernel.shared_end - kernel.shared_start);
  std::fill(launch.dynamic_shared.begin(), launch.dynamic_shared.end(), memory::POISON);
  for (Thread& thread : launch.threads) {
    thread.state = State::ready;
    thread.fiber = nullptr;
  }
  fibers_taken = 0;
  launch.any_waited = false;
  int count = launch.threads.size(), size = launch.warp_size, warps = (count + size - 1) / size;
  do {
    for (int step = 0; step < warps; ++step) {
      int first = (launch.reversed ? warps - 1 - step : step) * size;
      run_warp(&launch.threads[first], std::min(size, count - first));
      if (!launch.problem.empty()) return;
    }
  } while (end_pauses() || pass_barrier());
}

unsigned long long volume(Dim3 size) { return 1ull * size.x * size.y * size.z; }

Dim3 index_at(unsigned long long position, Dim3 size) {
  return {unsigned(position % size.x), unsigned(position / size.x % size.y),
          unsigned(position / size.x / size.y)};
}

}  // namespace

std::string run_grid(const Kernel& kernel, Dim3 grid, Dim3 block, int warp_size, void** parameters,
                     unsigned shared_bytes, bool reversed) {
  launch.dynamic_shared.resize(shared_bytes);
  *kernel.frame = {{}, {}, block, grid, warp_size, on_barrier, on_shuffle, on_multiply,
                   on_misaligned, on_pause, launch.dynamic_shared.data()};
  launch.kernel = &kernel;
  launch.warp_size = warp_size;
  launch.parameters = parameters;
  launch.problem.clear();
  launch.threads.resize(volume(block));
  for (unsigned at = 0; at < launch.threads.size(); ++at) {
    launch.threads[at].index = index_at(at, block);
  }
  Traps traps(on_fault);
  unsigned long long blocks = volume(grid);
  for (unsigned long long step = 0; step < blocks && launch.problem.empty(); ++step) {
    kernel.frame->block = index_at(reversed ? blocks - 1 - step : step, grid);
    launch.reversed = reversed != (step % 2 == 1);
    run_block();
  }
  return launch.problem;
}

}  // namespace emulator

// Just enough of CUDA to run kernels.cu on a CPU, unchanged.
//
// Blocks run one after another. A block's threads are fibers, each of which runs until it must wait for its
// warp or its block. So a missing barrier gives a wrong answer, and one that only some threads reach is reported.

#undef _FORTIFY_SOURCE  // which forbids a jump to another stack
#include <setjmp.h>
#include <ucontext.h>

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static

struct ulonglong2 {
    unsigned long long x, y;
};

static struct {
    unsigned x, y;
} threadIdx, blockIdx, gridDim;

namespace emulation {

constexpr int MAX_THREADS = 1024, STACK_BYTES = 1 << 16;

struct Barrier {
    int waiting;
    unsigned passed;
};

static char stacks[MAX_THREADS][STACK_BYTES];
static jmp_buf scheduler, fibers[MAX_THREADS];
static bool finished[MAX_THREADS];
static Barrier block_barrier, warp_barriers[MAX_THREADS / 32];
static unsigned long long mailboxes[2][MAX_THREADS];
static int threads, started;
static long progress;
static std::function<void()> kernel;

inline void yield() {
    if (!_setjmp(fibers[threadIdx.x])) _longjmp(scheduler, 1);
}

inline void wait(Barrier& barrier, int members) {
    const unsigned before = barrier.passed;
    progress++;
    if (++barrier.waiting == members) barrier = {0, before + 1};
    while (barrier.passed == before) yield();
}

// What each lane of this thread's warp offered. Two sets of boxes let a lane run one exchange ahead.
inline const unsigned long long* exchange(unsigned long long value) {
    Barrier& barrier = warp_barriers[threadIdx.x / 32];
    unsigned long long* boxes = mailboxes[barrier.passed % 2];
    boxes[threadIdx.x] = value;
    wait(barrier, 32);
    return boxes + threadIdx.x / 32 * 32;
}

static void fiber() {
    for (;;) {
        yield();
        kernel();
        finished[threadIdx.x] = true;
        progress++;
    }
}

__attribute__((noinline)) static void start(int thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_link = nullptr;
    context.uc_stack.ss_sp = stacks[thread];
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, fiber, 0);
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) static void resume(int thread) {
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(fibers[thread], 1);
}

// False if the block's threads wait for each other for ever.
static bool run_block(bool backwards) {
    while (started < threads) start(started++);
    block_barrier = {};
    std::memset(warp_barriers, 0, sizeof warp_barriers);
    std::memset(finished, 0, sizeof finished);
    for (int left = threads; left;) {
        const long before = progress;
        for (int turn = 0; turn < threads; turn++) {
            const int thread = backwards ? threads - 1 - turn : turn;
            if (finished[thread]) continue;
            resume(thread);
            left -= finished[thread];
        }
        if (progress == before) return started = 0, false;
    }
    return true;
}

template <typename... Parameters, std::size_t... Index>
void call(void (*function)(Parameters...), void** arguments, std::index_sequence<Index...>) {
    function(*static_cast<Parameters*>(arguments[Index])...);
}

template <typename... Parameters>
bool launch(void (*function)(Parameters...), const unsigned* shape, void** arguments) {
    kernel = [=] { call(function, arguments, std::index_sequence_for<Parameters...>()); };
    gridDim = {shape[0], shape[1]};
    threads = shape[2];
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++)
            if (!run_block(blockIdx.x % 2)) return false;
    return true;
}

// A parameter's type as numpy would name it, after a star if it is a pointer.
template <typename T>
std::string type_name() {
    if constexpr (std::is_pointer_v<T>) return "*" + type_name<std::remove_cv_t<std::remove_pointer_t<T>>>();
    else if constexpr (std::is_same_v<T, ulonglong2>) return "u8";
    else return (std::is_same_v<T, bool> ? "b" : std::is_signed_v<T> ? "i" : "u") + std::to_string(sizeof(T));
}

template <typename... Parameters>
std::string signature(void (*)(Parameters...)) {
    return ((type_name<Parameters>() + " ") + ...);
}

}  // namespace emulation

#define EXPORT(name)                                                         \
    extern "C" bool launch_##name(const unsigned* shape, void** arguments) { \
        return emulation::launch(name, shape, arguments);                    \
    }                                                                        \
    extern "C" const char* signature_##name() {                              \
        static const std::string text = emulation::signature(name);          \
        return text.c_str();                                                 \
    }

inline void __syncthreads() { emulation::wait(emulation::block_barrier, emulation::threads); }

template <typename T>
T __shfl_xor_sync(unsigned, T value, int gap) {
    return emulation::exchange(value)[threadIdx.x % 32 ^ gap];
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    const unsigned long long* votes = emulation::exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++) bits |= votes[lane] << lane;
    return bits;
}

inline int __popcll(unsigned long long word) { return __builtin_popcountll(word); }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline unsigned atomicAdd(unsigned* sum, unsigned value) { return (*sum += value) - value; }

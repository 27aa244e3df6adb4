// The GPU's kernels. gpu.py defines the constants that have no value here, from those that the CPU uses.
//
// Every kernel but the two that bundle runs in blocks of THREADS threads. A warp reads a signature's
// 1,024 bytes as two coalesced loads of 16 bytes a lane, and looks after a tile of 32 rows.
// No header is included, so NVRTC needs no toolkit.

typedef unsigned long long u64;
typedef long long i64;
typedef unsigned int u32;
typedef unsigned short u16;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;
constexpr int WORDS = BITS / 64;
constexpr int PAIRS = WORDS / 2;  // a pair of words is the widest load
constexpr u16 NOT_ALLOWED = 0xffff;
constexpr int ROWS_IN_FLIGHT = 4;

static_assert(PAIRS == 2 * WARP && THREADS % WARP == 0, "a warp reads a row in two loads");
static_assert(CHECK_WORDS % 2 == 0 && CHECK_WORDS <= 2 * WARP, "the check lies within the first load");
static_assert(QUERY_TILE <= 4, "a tile's counts share one 64-bit word");

__device__ __forceinline__ u32 differing(ulonglong2 a, ulonglong2 b) {
    return __popcll(a.x ^ b.x) + __popcll(a.y ^ b.y);
}

template <typename T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
    for (int gap = WARP / 2; gap; gap /= 2) value += __shfl_xor_sync(ALL_LANES, value, gap);
    return value;
}

// A `mask_size` of 0 allows every label.
__device__ __forceinline__ bool admitted(i64 row, i64 rows, const int* labels, const bool* mask, i64 mask_size) {
    return row < rows && (mask_size == 0 || mask[labels[row]]);
}

// Consecutive blocks take the same rows for the next TILE queries, so a batch finds most rows in L2.
template <int TILE, typename Counts>
__device__ __forceinline__ void measure(const ulonglong2* __restrict__ whole, const int* labels, i64 rows,
                                        const bool* mask, i64 mask_size, const ulonglong2* queries,
                                        int query_count, u16* out) {
    const int tiles = (query_count + TILE - 1) / TILE, first_query = blockIdx.x % tiles * TILE;
    const int lane = threadIdx.x % WARP;
    const i64 own_row = (i64)(blockIdx.x / tiles) * THREADS + threadIdx.x, first_row = own_row - lane;
    ulonglong2 cues[TILE][2];
#pragma unroll
    for (int q = 0; q < TILE; q++) {
        const ulonglong2* cue = queries + (first_query + q < query_count ? first_query + q : 0) * PAIRS;
        cues[q][0] = cue[lane];
        cues[q][1] = cue[WARP + lane];
    }
    const u32 wanted = __ballot_sync(ALL_LANES, admitted(own_row, rows, labels, mask, mask_size));
    Counts own = 0;  // 16 bits for each query
    for (int step = 0; step < WARP && wanted >> step; step += ROWS_IN_FLIGHT) {
        ulonglong2 stored[ROWS_IN_FLIGHT][2] = {};
#pragma unroll
        for (int r = 0; r < ROWS_IN_FLIGHT; r++) {
            if (wanted >> (step + r) & 1) {
                stored[r][0] = whole[(first_row + step + r) * PAIRS + lane];
                stored[r][1] = whole[(first_row + step + r) * PAIRS + WARP + lane];
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS_IN_FLIGHT; r++) {
            Counts counts = 0;
#pragma unroll
            for (int q = 0; q < TILE; q++)
                counts |= (Counts)(differing(stored[r][0], cues[q][0]) + differing(stored[r][1], cues[q][1]))
                          << 16 * q;
            counts = warp_sum(counts);
            if (lane == step + r) own = counts;
        }
    }
#pragma unroll
    for (int q = 0; q < TILE; q++)
        if (own_row < rows && first_query + q < query_count)
            out[(first_query + q) * rows + own_row] = wanted >> lane & 1 ? (u16)(own >> 16 * q) : NOT_ALLOWED;
}

// The three measuring kernels write each query's distance to each row, as (queries, rows).

extern "C" __global__ void measure_one(const ulonglong2* whole, const int* labels, i64 rows, const bool* mask,
                                       i64 mask_size, const ulonglong2* queries, int query_count, u16* out) {
    measure<1, u32>(whole, labels, rows, mask, mask_size, queries, query_count, out);
}

extern "C" __global__ void measure_many(const ulonglong2* whole, const int* labels, i64 rows, const bool* mask,
                                        i64 mask_size, const ulonglong2* queries, int query_count, u16* out) {
    measure<QUERY_TILE, u64>(whole, labels, rows, mask, mask_size, queries, query_count, out);
}

extern "C" __global__ void measure_prefixes(const ulonglong2* prefixes, const int* labels, i64 rows,
                                            const bool* mask, i64 mask_size, const ulonglong2* queries,
                                            int query_count, u16* out) {
    const int query = blockIdx.x % query_count;
    const i64 row = (i64)(blockIdx.x / query_count) * THREADS + threadIdx.x;
    u32 distance = NOT_ALLOWED;
    if (admitted(row, rows, labels, mask, mask_size)) {
        distance = 0;
#pragma unroll
        for (int pair = 0; pair < PREFIX_WORDS / 2; pair++)
            distance += differing(prefixes[row * (PREFIX_WORDS / 2) + pair], queries[query * PAIRS + pair]);
    }
    if (row < rows) out[query * rows + row] = (u16)distance;
}

// Adds to (queries, bins) histograms. Here and in `collect`, blockIdx.y is the query.
extern "C" __global__ void count_distances(const u16* distances, i64 rows, int bins, u32* histograms) {
    __shared__ u32 counts[BITS + 1];
    for (int bin = threadIdx.x; bin < bins; bin += THREADS) counts[bin] = 0;
    __syncthreads();
    for (i64 row = (i64)blockIdx.x * THREADS + threadIdx.x; row < rows; row += (i64)gridDim.x * THREADS) {
        const u16 distance = distances[blockIdx.y * rows + row];
        if (distance != NOT_ALLOWED) atomicAdd(&counts[distance], 1u);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins; bin += THREADS)
        if (counts[bin]) atomicAdd(&histograms[blockIdx.y * bins + bin], counts[bin]);
}

// The keys of the rows within each query's cut, in no order. `cuts` holds, for each query, the cut and
// the place in `keys` of its next key.
extern "C" __global__ void collect(const u16* distances, const int* labels, i64 rows, u32* cuts, i64* keys) {
    const u32 cut = cuts[2 * blockIdx.y];
    for (i64 row = (i64)blockIdx.x * THREADS + threadIdx.x; row < rows; row += (i64)gridDim.x * THREADS) {
        const u32 distance = distances[blockIdx.y * rows + row];
        if (distance <= cut) keys[atomicAdd(&cuts[2 * blockIdx.y + 1], 1u)] = (i64)distance << LABEL_BITS | labels[row];
    }
}

// One round of prefilter.py: a key for each row whose level is from `low` to `high`, NO_KEY if it is dropped.
extern "C" __global__ void rescore(const ulonglong2* whole, const int* labels, i64 rows, const u16* levels,
                                   const ulonglong2* query, int low, int high, int limit, u32* taken, i64* keys) {
    const int lane = threadIdx.x % WARP;
    const i64 own_row = (i64)blockIdx.x * THREADS + threadIdx.x;
    const bool chosen = own_row < rows && low <= levels[own_row] && levels[own_row] <= high;
    u32 own = 0;  // the whole distance, and above it the check's
    for (u32 left = __ballot_sync(ALL_LANES, chosen); left; left &= left - 1) {
        const int owner = __ffs(left) - 1;
        const ulonglong2* stored = whole + (own_row - lane + owner) * PAIRS;
        const u32 first = differing(stored[lane], query[lane]);
        const u32 second = differing(stored[WARP + lane], query[WARP + lane]);
        const u32 counts = warp_sum(first + second + (lane < CHECK_WORDS / 2 ? first << 16 : 0));
        if (lane == owner) own = counts;
    }
    if (chosen)
        keys[atomicAdd(taken, 1u)] =
            (int)(own >> 16) <= limit ? (i64)(own & 0xffff) << LABEL_BITS | labels[own_row] : NO_KEY;
}

// A warp for each pair of a query and a slot.
extern "C" __global__ void measure_pairs(const ulonglong2* whole, const ulonglong2* queries, const int* askers,
                                         const int* slots, i64 pairs, u16* out) {
    const int lane = threadIdx.x % WARP;
    const i64 pair = ((i64)blockIdx.x * THREADS + threadIdx.x) / WARP;
    if (pair >= pairs) return;
    const ulonglong2* stored = whole + (i64)slots[pair] * PAIRS;
    const ulonglong2* cue = queries + (i64)askers[pair] * PAIRS;
    const u32 distance =
        warp_sum(differing(stored[lane], cue[lane]) + differing(stored[WARP + lane], cue[WARP + lane]));
    if (lane == 0) out[pair] = (u16)distance;
}

__device__ __forceinline__ void hadamard(int* cells, int size) {
    for (int gap = 1; gap < size; gap *= 2) {
        __syncthreads();
        for (int pair = threadIdx.x; pair < BITS / 2; pair += THREADS) {
            const int low = 2 * pair - (pair & (gap - 1)), a = cells[low], b = cells[low + gap];
            cells[low] = a + b;
            cells[low + gap] = a - b;
        }
    }
    __syncthreads();
}

// A block of threads for each vector. `signs` is (2, BITS), in the order of the signature's bits.
extern "C" __global__ void project(const signed char* vectors, int dimensions, const int* signs, int size,
                                   u32* out) {
    __shared__ int cells[BITS];
    const signed char* vector = vectors + (i64)blockIdx.x * dimensions;
    for (int cell = threadIdx.x; cell < BITS; cell += THREADS) {
        const int place = cell & (size - 1);
        cells[cell] = place < dimensions ? vector[place] * signs[cell] : 0;
    }
    hadamard(cells, size);
    for (int cell = threadIdx.x; cell < BITS; cell += THREADS) cells[cell] *= signs[BITS + cell];
    hadamard(cells, size);
    for (int cell = threadIdx.x; cell < BITS; cell += THREADS) {
        const u32 bits = __ballot_sync(ALL_LANES, cells[cell] > 0);
        if (cell % WARP == 0) out[(i64)blockIdx.x * (BITS / WARP) + cell / WARP] = bits;
    }
}

extern "C" __global__ void bind_words(const u64* first, const u64* second, i64 words, u64* out) {
    const i64 word = (i64)blockIdx.x * THREADS + threadIdx.x;
    if (word < words) out[word] = first[word] ^ second[word];
}

// 64 counters as bit planes. Each starts at the value from which a majority of an odd number of votes just
// carries into the top plane.
struct Majority {
    u64 planes[33];
    int top = 0;

    __device__ explicit Majority(i64 votes) {
        const i64 needed = votes / 2 + 1;
        while ((1ll << top) < needed) top++;
        for (int plane = 0; plane <= top; plane++) planes[plane] = ((1ll << top) - needed) >> plane & 1 ? ~0ull : 0;
    }

    __device__ void add(u64 carry) {
        for (int plane = 0; plane <= top; plane++) {
            const u64 held = planes[plane];
            planes[plane] = held ^ carry;
            carry &= held;
        }
    }

    __device__ u64 winners() const { return planes[top]; }
};

// The two bundling kernels have a block for each run, and a thread for each word.

extern "C" __global__ void bundle(const u64* signatures, const i64* offsets, const u64* tie_break, u64* out) {
    const i64 start = offsets[blockIdx.x], end = offsets[blockIdx.x + 1];
    Majority majority(end - start);
    for (i64 row = start; row < end; row++) majority.add(signatures[row * WORDS + threadIdx.x]);
    if ((end - start) % 2 == 0) majority.add(tie_break[threadIdx.x]);
    out[(i64)blockIdx.x * WORDS + threadIdx.x] = majority.winners();
}

__device__ __forceinline__ u64 splitmix(u64 seed, int word) {
    u64 mixed = seed + (u64)(word + 1) * SPLITMIX_STEP;
    mixed = (mixed ^ mixed >> 30) * SPLITMIX_FIRST;
    mixed = (mixed ^ mixed >> 27) * SPLITMIX_SECOND;
    return mixed ^ mixed >> 31;
}

extern "C" __global__ void bundle_seeds(const u64* seeds, const i64* offsets, u64* out) {
    const i64 start = offsets[blockIdx.x], end = offsets[blockIdx.x + 1];
    Majority majority(end - start);
    u64 sum = 0;
    for (i64 index = start; index < end; index++) {
        majority.add(splitmix(seeds[index], threadIdx.x));
        sum += seeds[index];
    }
    if ((end - start) % 2 == 0) majority.add(splitmix(sum, threadIdx.x));
    out[(i64)blockIdx.x * WORDS + threadIdx.x] = majority.winners();
}

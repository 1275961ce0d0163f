#version 460
// Shortlists the pairs whose product of rounded rows (umap_halves.comp) is not negative. A workgroup of four subgroups
// takes a tile of queries and one chunk of the rows.
#include "scan.glsl"

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require

layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;

const uint SIDE = 4; // a subgroup has SIDE x SIDE matrices
const uint TILE_A = 2 * SIDE * M, TILE_B = 2 * SIDE * N;
const uint DEPTH = 32, ROW_QUADS = DEPTH / 8, STRIDE = ROW_QUADS + 1;
const uint A_LOADS = TILE_A * ROW_QUADS / GROUP_SIZE, B_LOADS = TILE_B * ROW_QUADS / GROUP_SIZE;
const uint ELEMENTS = M * N / (GROUP_SIZE / 4); // of a matrix in one invocation: 8 at most
const uint QUEUE = 2048;

#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)

shared uvec4 staged[(TILE_A + TILE_B) * STRIDE];
shared vec4 numbered[M * N / 4]; // an array of floats need not be aligned for a matrix
shared uint element_places[ELEMENTS * GROUP_SIZE / 4];
shared uint queue[QUEUE]; // of pairs found, so that the main loop waits for no global counter
shared uint n_queued;

uvec4 fetched[A_LOADS + B_LOADS];
Sums sums[SIDE][SIDE];

// Which elements of a matrix an invocation holds is up to the device, so load one that is numbered.
void find_element_places() {
    for (uint i = LOCAL_ID; i < M * N / 4; i += GROUP_SIZE) {
        numbered[i] = 4 * i + vec4(0, 1, 2, 3);
    }
    n_queued = 0;
    barrier();
    Sums places;
    coopMatLoad(places, numbered, 0, N / 4, gl_CooperativeMatrixLayoutRowMajor);
    if (gl_SubgroupID == 0) {
        EACH(e, ELEMENTS) element_places[gl_SubgroupInvocationID * ELEMENTS + e] = uint(places[e]);
    }
}

void fetch(uint a_chunk, uint b_chunk) {
    Words4 a = Words4(row_address(p.query_halves, a_chunk, TILE_A * DEPTH / 2));
    Words4 b = Words4(row_address(p.base_halves, b_chunk, TILE_B * DEPTH / 2));
    EACH(i, A_LOADS) fetched[i] = a.at[i * GROUP_SIZE + LOCAL_ID];
    EACH(i, B_LOADS) fetched[A_LOADS + i] = b.at[i * GROUP_SIZE + LOCAL_ID];
}

void stage() {
    barrier();
    EACH(i, A_LOADS + B_LOADS) {
        uint quad = i * GROUP_SIZE + LOCAL_ID;
        staged[quad / ROW_QUADS * STRIDE + quad % ROW_QUADS] = fetched[i];
    }
    barrier();
}

uint a_place(uint i) {
    return (gl_SubgroupID / 2 * SIDE + i) * M;
}

uint b_place(uint j) {
    return (gl_SubgroupID % 2 * SIDE + j) * N;
}

void multiply() {
    EACH(k, DEPTH / K) {
        coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b[SIDE];
        EACH(j, SIDE) {
            coopMatLoad(b[j], staged, (TILE_A + b_place(j)) * STRIDE + k * K / 8, STRIDE,
                        gl_CooperativeMatrixLayoutColumnMajor);
        }
        EACH(i, SIDE) {
            coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
            coopMatLoad(a, staged, a_place(i) * STRIDE + k * K / 8, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
            EACH(j, SIDE) sums[i][j] = coopMatMulAdd(a, b[j], sums[i][j]);
        }
    }
}

// A pair is the row's offset from `origin`, times TILE_A, plus the query's place in the tile.
void shortlist_pair(uint pair, uint origin) {
    uint query = GROUP_ID.y * TILE_A + pair % TILE_A, place = origin + pair / TILE_A;
    if (query < p.query_rows && place >= p.begin && place < p.end && COUNT(query, BY_PRODUCT) <= p.capacity) {
        shortlist(query, BY_PRODUCT, place);
    }
}

void queue_passes(uint offset, uint origin) {
    EACH(i, SIDE) {
        uint signs = ~0u;
        EACH(j, SIDE) EACH(e, ELEMENTS) signs = signs << 1 | floatBitsToUint(sums[i][j][e]) >> 31;
        for (uint passes = ~signs; passes != 0; passes &= passes - 1) {
            uint index = SIDE * ELEMENTS - 1 - findLSB(passes);
            uint element = element_places[gl_SubgroupInvocationID * ELEMENTS + index % ELEMENTS];
            uint pair = (offset + b_place(index / ELEMENTS) + element % N) * TILE_A + a_place(i) + element / N;
            uint at = atomicAdd(n_queued, 1);
            if (at < QUEUE) {
                queue[at] = pair;
            } else {
                shortlist_pair(pair, origin);
            }
        }
    }
}

void main() {
    uint origin = p.begin / TILE_B * TILE_B + GROUP_ID.x * p.chunk_rows;
    uint n_chunks = p.half_columns / DEPTH;
    uint n_tiles = (min(p.end - origin, p.chunk_rows) + TILE_B - 1) / TILE_B;
    uint a_first = GROUP_ID.y * n_chunks, b_chunk = origin / TILE_B * n_chunks;
    uint b_last = b_chunk + n_tiles * n_chunks - 1;
    fetch(a_first, b_chunk);
    find_element_places();
    for (uint tile = 0; tile < n_tiles; tile++) {
        EACH(i, SIDE) EACH(j, SIDE) sums[i][j] = Sums(0);
        for (uint chunk = 1; chunk <= n_chunks; chunk++) {
            stage();
            b_chunk = min(b_chunk + 1, b_last);
            fetch(a_first + (chunk < n_chunks ? chunk : 0), b_chunk);
            multiply();
        }
        queue_passes(tile * TILE_B, origin);
    }
    barrier();
    for (uint at = LOCAL_ID; at < min(n_queued, QUEUE); at += GROUP_SIZE) {
        shortlist_pair(queue[at], origin);
    }
}

// Estimates how long a tiling takes, to choose among them.
//
// The terms say what limits a GPU: the rates of a core, the latency of a lone workgroup, and dispatches and passes
// over memory. Their weights were fitted together to 3000 timings on an H200, so only their sums mean much. Other
// devices differ in scale more than in kind, and enter by their number of cores.
#include <math.h>

#include "vulkan/product/product.h"

// In nanoseconds.
struct costs {
    // Of a core's time.
    double product;       // 16 x 8 x 16 on a matrix unit, or a step of a block in each of 32 invocations
    double total;         // adding a fragment to its total
    double near_kib;      // read from the first-level cache or shared memory
    double far_kib;       // read from the second
    double step;          // of a subgroup
    double patch_batch;   // 32 invocations packing 32 channels
    double result_kib;    // finished from registers
    double workspace_kib; // more, for each part that passes through shared memory
    double single_kib;    // more, without quads
    double subgroup;      // starting and ending one
    // The waits of a workgroup that has a core to itself.
    double lone_start, lone_product, lone_total, lone_load;
    double lone_turn, lone_turn_ahead; // of the main loop, without and with its loads a turn ahead
    double lone_patch_batch, lone_chunk;
    double lone_fragment, lone_part; // finishing a fragment, and adding another part to it
    // Of the device.
    double pack_kib, planar_pack_kib, partial_kib; // for each core
    double dispatch, rescale;                      // that the next one waits for
    double overlapped_dispatch;
};

// For matrix units, and for plain shaders.
static const struct costs costs[2] = {
    {.product = 0.596,
     .total = 0.737,
     .near_kib = 0.416,
     .far_kib = 5,
     .step = 11.6,
     .patch_batch = 131,
     .result_kib = 14.6,
     .workspace_kib = 16.2,
     .single_kib = 39.3,
     .subgroup = 53.8,
     .lone_start = 57.8,
     .lone_product = 3.34,
     .lone_total = 0.313,
     .lone_turn = 256,
     .lone_turn_ahead = 189,
     .lone_load = 2.17,
     .lone_patch_batch = 295,
     .lone_chunk = 622,
     .lone_fragment = 38.3,
     .lone_part = 94.4,
     .pack_kib = 39.4,
     .planar_pack_kib = 56.9,
     .partial_kib = 61.4,
     .dispatch = 3200,
     .rescale = 3370,
     .overlapped_dispatch = 506},
    {.product = 40.3,
     .near_kib = 2.68,
     .far_kib = 23.4,
     .step = 2.88,
     .result_kib = 14.8,
     .single_kib = 70.5,
     .subgroup = 15.1,
     .lone_start = 236,
     .lone_product = 136,
     .lone_turn = 116,
     .lone_load = 4.5,
     .lone_fragment = 114,
     .pack_kib = 45.8,
     .planar_pack_kib = 62.9,
     .partial_kib = 58.4,
     .dispatch = 3150,
     .overlapped_dispatch = 335},
};

#define REGISTERS_PER_CORE 65536
#define MOST_REGISTERS 255
#define SHARED_BYTES_PER_CORE (200 << 10)

// Several limits at once cost a little more than the largest.
static double together(double a, double b) {
    return sqrt(a * a + b * b);
}

struct work {
    const struct costs *costs;
    bool plain, through_workspace;
    double subgroups, fragments, products; // the last two of a subgroup, and the last in a step
    double totals;                         // fragments that it adds to one in a step
    double steps, chunks;                  // of a subgroup
    double patch_batches;                  // of an invocation in a chunk
};

static struct work work_of(const struct lt_vk_machine *machine, const struct lt_vk_product *product,
                           const struct lt_vk_tiling *tiling) {
    const struct lt_vk_tile *tile = &tiling->tile;
    const bool plain = product->format == LT_VK_FORMAT_F32;
    const int64_t chunks = lt_div_up(tiling->steps_per_split, tiling->steps_per_chunk);
    const int64_t channels = tiling->steps_per_chunk / lt_vk_taps(product) * lt_vk_slab_channels(product->format);
    const int64_t batches = tiling->patch ? lt_div_up(channels, 32) * tiling->patch_rows : 0;
    const double fragments = tile->own[0] * tile->own[1];
    const int products_per_fragment = lt_vk_has_low_filters(product) ? 6 : 4;
    return (struct work){.costs = &costs[plain],
                         .plain = plain,
                         .through_workspace = !plain && (tile->parts > 1 || !tiling->quads || !machine->direct),
                         .subgroups = plain ? tiling->group_size / 32.0
                                            : (double)(tile->spread[0] * tile->spread[1] * tile->parts),
                         .fragments = fragments,
                         .totals = tiling->totals ? fragments : 0,
                         .products = plain ? fragments : fragments * products_per_fragment,
                         .steps = (double)(chunks * lt_div_up(tiling->steps_per_chunk, tile->parts)),
                         .chunks = (double)chunks,
                         .patch_batches = (double)batches / tiling->group_size};
}

static double registers(const struct lt_vk_tiling *tiling, const struct work *work) {
    const struct lt_vk_tile *tile = &tiling->tile;
    if (work->plain) {
        return 16 * work->fragments * (tiling->totals ? 2 : 1) + 60;
    }
    const double loaded = tile->own[0] * (tile->ahead & 1 ? 2 : 1) + tile->own[1] * (tile->ahead & 2 ? 2 : 1);
    return 8 * (work->fragments + tile->depth * loaded) + (tiling->patch ? 30 : 24);
}

// What a workgroup takes of a core that has enough others to hide its waits.
static double busy_time(const struct lt_vk_tiling *tiling, const struct work *work) {
    const struct costs *c = work->costs;
    const struct lt_vk_tile *tile = &tiling->tile;
    const double steps = work->steps * work->subgroups;
    const double near_kib = steps * (tile->own[0] + tile->own[1]);
    const double far_kib =
        (double)(tiling->steps_per_split * (tiling->rows + (tiling->patch ? 0 : tiling->columns))) / 16;
    const double loop = together(steps * (work->products * c->product + work->totals * c->total + c->step),
                                 together(near_kib * c->near_kib, far_kib * c->far_kib));
    const double result = c->result_kib + (work->through_workspace ? tile->parts * c->workspace_kib : 0) +
                          (tiling->quads ? 0 : c->single_kib);
    return loop + work->subgroups * (work->chunks * work->patch_batches * c->patch_batch + c->subgroup) +
           (double)(tiling->rows * tiling->columns) / 256 * result;
}

static double lone_time(const struct lt_vk_tiling *tiling, const struct work *work) {
    const struct costs *c = work->costs;
    const struct lt_vk_tile *tile = &tiling->tile;
    const bool ahead = tile->ahead == 3 || (tile->ahead == 1 && tiling->patch);
    const double turns = work->chunks * ceil(work->steps / work->chunks / tile->depth);
    const double multiplying = work->steps * (work->products * c->lone_product + work->totals * c->lone_total +
                                              (tile->own[0] + tile->own[1]) * c->lone_load);
    const double loop = ahead ? together(multiplying, turns * c->lone_turn_ahead) : multiplying + turns * c->lone_turn;
    const double patches =
        tiling->patch ? work->chunks * (ceil(work->patch_batches) * c->lone_patch_batch + c->lone_chunk) : 0;
    return c->lone_start + loop + patches + work->fragments / tile->parts * (tiling->quads ? 1 : 4) * c->lone_fragment +
           (tile->parts - 1) * work->fragments * c->lone_part;
}

// The workgroups that a core holds at once.
static double resident_groups(const struct lt_vk_tiling *tiling, const struct work *work) {
    const double all_registers = tiling->group_size * fmin(registers(tiling, work), MOST_REGISTERS);
    const double shared_bytes = 16.0 * (double)tiling->workspace + 2048;
    return fmax(1, floor(fmin(REGISTERS_PER_CORE / all_registers, SHARED_BYTES_PER_CORE / shared_bytes)));
}

// Packing the image and adding up the splits, on one core.
static double time_of_passes(const struct lt_vk_product *product, const struct lt_vk_tiling *tiling,
                             const struct costs *c) {
    const struct lt_vk_operand *image = &product->image;
    const int64_t packed = tiling->patch ? 0 : lt_vk_packed_bytes(image, product->format);
    const int64_t read = product->format == LT_VK_FORMAT_HALF ? 2 * packed : packed;
    const int64_t results = product->rows * product->columns * product->batches;
    const int64_t partials = tiling->splits > 1 ? 4 * results * tiling->splits : 0;
    const double pack_kib = image->view.nb[0] == image->view.unit ? c->pack_kib : c->planar_pack_kib;
    return ((double)(read + packed) * pack_kib + (double)partials * c->partial_kib) / 1024;
}

struct lt_vk_cost lt_vk_cost_of(const struct lt_vk_machine *machine, const struct lt_vk_product *product,
                                const struct lt_vk_tiling *tiling) {
    const struct work work = work_of(machine, product, tiling);
    const struct costs *c = work.costs;
    const double groups = (double)(lt_vk_count_tiles(product, tiling) * tiling->splits) / machine->info->cores;
    const double waves = groups / resident_groups(tiling, &work);
    const double busy = busy_time(tiling, &work);
    const double lone = lone_time(tiling, &work);
    const double passes = time_of_passes(product, tiling, c) / machine->info->cores;
    const int dispatches = 1 + !tiling->patch + (tiling->splits > 1);
    const int waits = dispatches + (tiling->patch && !product->keeps_filters); // both operands are packed at once
    const bool rescales = !tiling->patch && product->image.scaled_by_item && !work.plain;
    return (struct lt_vk_cost){.alone = together(ceil(groups) * busy, ceil(waves) * lone) + passes +
                                        waits * c->dispatch + rescales * c->rescale,
                               .among_others = together(groups * busy, waves * lone) + passes +
                                               (dispatches + rescales) * c->overlapped_dispatch};
}

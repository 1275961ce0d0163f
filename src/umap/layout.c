// In an epoch each vertex follows its own edges and sees the others where the epoch before left them, so that the
// result does not depend on threads. An edge pulls twice, since umap-learn visits it from both ends and moves both each
// time. Repulsion is summed and applied last: the pull of neighbours that stand still would undo it. That pull
// also carries less far than when both ends move, so the pushes are damped at first, or they would tear clusters apart.
#include "umap/layout.h"

#include "base/error.h"
#include "base/random.h"
#include "umap/schedule.h"

#define SMALL_ROWS 10000
#define FIRST_DAMPING 0.3F // gives the scale and cohesion of umap-learn's layouts
#define SLOTS_PER_REPORT 1000000
#define MAX_COORDINATE 1e18F // whose squares still add up in f32

bool lt_settle_curve(struct lt_job *job) {
    struct lathe_umap_params *params = &job->params;
    return params->a > 0 ||
           lathe_umap_fit_curve(params->min_dist, params->spread, &params->a, &params->b) == GGML_STATUS_SUCCESS;
}

bool lt_check_embedding(struct lt_job *job, const float *embedding, int64_t rows, const char *name) {
    float magnitude = 0;
    return lt_check_matrix(job, &(struct lathe_matrix){embedding, rows, job->params.n_components}, name, &magnitude) &&
           (magnitude <= MAX_COORDINATE ||
            lt_job_fail(job, "%s has a value of size %g, and the limit is %g", name, magnitude, MAX_COORDINATE));
}

static int32_t count_epochs(const struct lt_job *job, int64_t rows, bool placing) {
    const int32_t asked = job->params.n_epochs;
    if (placing) {
        return asked >= 0 ? asked / 3 : rows <= SMALL_ROWS ? 100 : 30;
    }
    return asked >= 0 ? asked : rows <= SMALL_ROWS ? 500 : 200;
}

static int32_t padded_rows(int64_t rows) {
    return (int32_t)(lt_round_up(rows, LT_GROUP) + LT_GROUP);
}

static size_t padded_bytes(const struct lathe_matrix *embedding) {
    return (size_t)(padded_rows(embedding->rows) * embedding->columns) * sizeof(float);
}

// A component at a time, in the order given or else as they are, and round again to fill the padding.
static float *spread_components(struct lt_job *job, const struct lathe_matrix *embedding, const int32_t *order) {
    const int64_t stride = padded_rows(embedding->rows);
    float *spread = lt_job_alloc(job, stride * embedding->columns, sizeof *spread);
    for (int64_t place = 0; spread && place < stride; place++) {
        const int64_t wrapped = place < embedding->rows ? place : place % embedding->rows;
        const float *row = embedding->data + (order ? order[wrapped] : wrapped) * embedding->columns;
        for (int64_t c = 0; c < embedding->columns; c++) {
            spread[c * stride + place] = row[c];
        }
    }
    return spread;
}

static bool upload_schedule(struct lt_job *job, const struct lt_schedule *schedule, struct lt_epoch_args *args) {
    const size_t slot_bytes = (size_t)schedule->n_slots * sizeof(int32_t);
    args->n_slots = schedule->n_slots;
    args->first_slots = lt_device_copy(job, schedule->first_slots, (size_t)(schedule->n_groups + 1) * sizeof(int32_t));
    args->rates = lt_device_copy(job, schedule->rates, slot_bytes);
    args->edges = lt_device_copy(job, schedule->edges, slot_bytes * LT_GROUP);
    args->target_bits = schedule->target_bits;
    return args->first_slots && args->rates && args->edges;
}

// The last epoch writes twins[0] whatever their number, so the first reads twins[n_epochs % 2].
static bool run_epochs(struct lt_job *job, struct lt_epoch_args *args, int32_t n_epochs, float *const twins[2]) {
    const float *fixed = args->others;
    const float first_rate = job->params.learning_rate / (fixed ? 4.0F : 1.0F);
    const int64_t epochs_per_report = SLOTS_PER_REPORT / (args->n_slots + 1) + 1;
    struct lt_random random = {job->params.seed};
    for (int32_t epoch = 0; epoch < n_epochs; epoch++) {
        args->current = twins[(n_epochs - epoch) % 2];
        args->next = twins[(n_epochs - epoch - 1) % 2];
        args->others = fixed ? fixed : args->current;
        args->epoch = (uint32_t)epoch;
        args->seed = (uint32_t)lt_random_bits(&random);
        const float left = 1 - (float)epoch / (float)n_epochs;
        args->learning_rate = first_rate * left;
        args->damping = FIRST_DAMPING * left * left * left;
        if (!job->device->epoch(job, args) ||
            ((epoch + 1) % epochs_per_report == 0 && !lt_job_progress(job, (double)epoch / n_epochs))) {
            return false;
        }
    }
    return true;
}

static bool move_vertices(struct lt_job *job, const struct lt_schedule *schedule, struct lt_epoch_args *args,
                          int32_t n_epochs, float *embedding) {
    const struct lathe_matrix start = {embedding, args->n_vertices, args->n_components};
    const size_t bytes = padded_bytes(&start);
    float *hosts[2] = {spread_components(job, &start, schedule->order), lt_job_alloc(job, (int64_t)bytes, 1)};
    if (!hosts[0] || !hosts[1]) {
        return false;
    }
    float *twins[2];
    twins[n_epochs % 2] = lt_device_copy(job, hosts[0], bytes);
    twins[1 - n_epochs % 2] = lt_device_twin(job, hosts[1], bytes);
    float *result = hosts[n_epochs % 2];
    if (!twins[0] || !twins[1] || !run_epochs(job, args, n_epochs, twins) ||
        !lt_device_read(job, twins[0], result, bytes)) {
        return false;
    }
    for (int64_t place = 0; place < start.rows; place++) {
        for (int64_t c = 0; c < start.columns; c++) {
            embedding[schedule->order[place] * start.columns + c] = result[c * args->stride + place];
        }
    }
    return true;
}

bool lt_layout(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *fixed,
               float *embedding) {
    const int32_t n_epochs = count_epochs(job, graph->rows, fixed);
    if (n_epochs == 0) {
        return true;
    }
    const int64_t n_others = fixed ? fixed->rows : graph->rows;
    struct lt_epoch_args args = {.n_vertices = graph->rows,
                                 .n_others = (int32_t)n_others,
                                 .stride = padded_rows(graph->rows),
                                 .others_stride = padded_rows(n_others),
                                 .n_components = job->params.n_components,
                                 .n_negatives = job->params.negative_sample_rate,
                                 .a = job->params.a,
                                 .b = job->params.b,
                                 .repulsion = job->params.repulsion_strength};
    if (fixed) {
        args.others = lt_device_copy(job, spread_components(job, fixed, NULL), padded_bytes(fixed));
    }
    const struct lathe_matrix start = {embedding, graph->rows, job->params.n_components};
    struct lt_schedule schedule;
    return (!fixed || args.others) && lt_job_stage(job, "layout") &&
           lt_build_schedule(job, graph, &start, fixed, n_epochs, &schedule) &&
           upload_schedule(job, &schedule, &args) && move_vertices(job, &schedule, &args, n_epochs, embedding) &&
           lt_job_progress(job, 1);
}

enum ggml_status lathe_umap_layout(ggml_backend_t backend, const struct lathe_graph *graph,
                                   const struct lathe_umap_params *params, float *embedding) {
    struct lt_job job;
    struct lt_adjacency adjacency;
    const bool done = lt_job_begin(&job, "umap layout", backend, params) && lt_settle_curve(&job) &&
                      lt_import_graph(&job, graph, &adjacency) &&
                      lt_check_embedding(&job, embedding, adjacency.rows, "the start") &&
                      lt_layout(&job, &adjacency, NULL, embedding);
    return lt_job_end(&job, done);
}

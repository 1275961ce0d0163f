#include "common/measure.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "common/options.h"
#include "common/timing.h"
#include "ggml-alloc.h"

#define GPU_COPIES 16
#define GPU_COPY_BYTES 0x1p31 // fewer copies are made of problems that would take more
#define CHECKED_PRODUCTS 8000000
#define MIN_CHECKED 2000

struct job {
    const struct cli_problem *problem;
    const struct cli_method *method;
    int copies;
    struct ggml_context *weight_context, *context;
    ggml_backend_buffer_t weight_buffer, chain_buffer;
    ggml_gallocr_t allocator;
    struct ggml_cgraph *graph;
    struct ggml_tensor *weights, *inputs[GPU_COPIES], *results[GPU_COPIES];
    float *weight_values, *input_values, *result_values;
};

static struct ggml_tensor *add_op(const struct job *job, struct ggml_tensor *input) {
    const struct cli_problem *p = job->problem;
    struct ggml_tensor *result = p->is_conv
                                     ? (job->method->direct ? ggml_conv_2d_direct : ggml_conv_2d)(
                                           job->context, job->weights, input, (int)p->stride[0], (int)p->stride[1],
                                           (int)p->pad[0], (int)p->pad[1], (int)p->dilation[0], (int)p->dilation[1])
                                     : ggml_mul_mat(job->context, job->weights, input);
    if (job->method->precise) {
        ggml_mul_mat_set_prec(result, GGML_PREC_F32);
    }
    ggml_set_input(input);
    ggml_set_output(input); // or ggml would reuse its memory, and later runs would read something else
    ggml_set_output(result);
    return result;
}

static int count_copies(ggml_backend_t backend, const int64_t input[4], const int64_t result[4]) {
    if (ggml_backend_dev_type(ggml_backend_get_device(backend)) == GGML_BACKEND_DEVICE_TYPE_CPU) {
        return 1;
    }
    const int64_t count = input[0] * input[1] * input[2] * input[3] + result[0] * result[1] * result[2] * result[3];
    return (int)fmin(GPU_COPIES, ceil(GPU_COPY_BYTES / ((double)count * sizeof(float))));
}

// Each input starts in the last bytes of the result before it, so that nothing of an op can start any earlier.
static bool lay_out_chain(struct job *job, ggml_backend_t backend) {
    const size_t alignment = ggml_backend_get_alignment(backend);
    const size_t input = GGML_PAD(ggml_nbytes(job->inputs[0]), alignment);
    const size_t link = input + GGML_PAD(ggml_nbytes(job->results[0]), alignment) - alignment;
    job->chain_buffer = ggml_backend_alloc_buffer(backend, (size_t)job->copies * link + alignment);
    for (int i = 0; job->chain_buffer && i < job->copies; i++) {
        char *start = (char *)ggml_backend_buffer_get_base(job->chain_buffer) + (size_t)i * link;
        ggml_backend_tensor_alloc(job->chain_buffer, job->inputs[i], start);
        ggml_backend_tensor_alloc(job->chain_buffer, job->results[i], start + input);
    }
    return job->chain_buffer != NULL;
}

static bool build(struct job *job, ggml_backend_t backend) {
    int64_t shapes[3][4];
    cli_problem_shapes(job->problem, shapes[0], shapes[1], shapes[2]);
    job->copies = count_copies(backend, shapes[1], shapes[2]);
    const struct ggml_init_params room = {16 * GPU_COPIES * ggml_tensor_overhead() + ggml_graph_overhead(), NULL, true};
    job->weight_context = ggml_init(room);
    job->context = ggml_init(room);
    job->weights = ggml_new_tensor(job->weight_context, job->method->weights, 4, shapes[0]);
    job->weight_buffer = ggml_backend_alloc_ctx_tensors(job->weight_context, backend);
    if (!job->weight_buffer) {
        return false;
    }
    if (!job->method->unmarked) {
        ggml_backend_buffer_set_usage(job->weight_buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    }
    job->graph = ggml_new_graph(job->context);
    for (int i = 0; i < job->copies; i++) {
        job->inputs[i] = ggml_new_tensor(job->context, GGML_TYPE_F32, 4, shapes[1]);
        job->results[i] = add_op(job, job->inputs[i]);
        ggml_build_forward_expand(job->graph, job->results[i]);
    }
    job->allocator = ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
    return (!job->method->chain || job->copies == 1 || lay_out_chain(job, backend)) &&
           ggml_gallocr_alloc_graph(job->allocator, job->graph);
}

static float *floats_for(const struct ggml_tensor *tensor) {
    return malloc((size_t)ggml_nelements(tensor) * sizeof(float));
}

// Leaves in weight_values what the stored weights stand for.
static bool upload(struct job *job) {
    job->weight_values = floats_for(job->weights);
    job->input_values = floats_for(job->inputs[0]);
    job->result_values = floats_for(job->results[0]);
    void *stored = job->weights->type == GGML_TYPE_F32 ? NULL : malloc(ggml_nbytes(job->weights));
    if (!job->weight_values || !job->input_values || !job->result_values ||
        (!stored && job->weights->type != GGML_TYPE_F32)) {
        free(stored);
        cli_error(CLI_FAILED, "out of memory");
        return false;
    }
    const int64_t n_weights = ggml_nelements(job->weights);
    cli_fill_random(job->weight_values, (size_t)n_weights, 1);
    cli_fill_random(job->input_values, (size_t)ggml_nelements(job->inputs[0]), 2);
    if (stored) {
        const struct ggml_type_traits *traits = ggml_get_type_traits(job->weights->type);
        traits->from_float_ref(job->weight_values, stored, n_weights);
        traits->to_float(stored, job->weight_values, n_weights);
    }
    ggml_backend_tensor_set(job->weights, stored ? stored : job->weight_values, 0, ggml_nbytes(job->weights));
    free(stored);
    for (int i = 0; i < job->copies; i++) {
        ggml_backend_tensor_set(job->inputs[i], job->input_values, 0, ggml_nbytes(job->inputs[i]));
    }
    return true;
}

static double find_error(const struct job *job) {
    const struct ggml_tensor *result = job->results[job->method->chain ? 0 : job->copies - 1];
    const int64_t count = ggml_nelements(result);
    ggml_backend_tensor_get(result, job->result_values, 0, ggml_nbytes(result));
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(job->result_values[i])) {
            return NAN;
        }
    }
    const int64_t checked = MIN_CHECKED + CHECKED_PRODUCTS / (cli_problem_depth(job->problem) + 16);
    struct lt_random random = {3};
    double worst = 0;
    double largest = 0;
    for (int64_t i = 0; i < checked && i < count; i++) {
        // The last element lies in the tile that is most often ragged.
        const int64_t index = count <= checked || i == 0 ? count - 1 - i : lt_random_below(&random, count);
        const double exact = cli_problem_element(job->problem, job->weight_values, job->input_values, index);
        worst = fmax(worst, fabs(job->result_values[index] - exact));
        largest = fmax(largest, fabs(exact));
    }
    return largest > 0 ? worst / largest : worst;
}

bool cli_measure(ggml_backend_t backend, const struct cli_problem *problem, const struct cli_method *method,
                 struct cli_result *result) {
    const int64_t row = problem->is_conv ? problem->kernel[0] : problem->k;
    if (row % ggml_blck_size(method->weights) != 0) {
        cli_error(CLI_FAILED, "rows of %d weights cannot be stored as %s", (int)row, ggml_type_name(method->weights));
        return false;
    }
    struct job job = {.problem = problem, .method = method};
    struct cli_timing timing;
    const bool measured =
        build(&job, backend) && upload(&job) && cli_time_graph(backend, job.graph, method->seconds, &timing);
    if (measured) {
        *result = (struct cli_result){timing.median / job.copies, timing.first / job.copies, find_error(&job)};
    }
    free(job.weight_values);
    free(job.input_values);
    free(job.result_values);
    ggml_gallocr_free(job.allocator);
    ggml_backend_buffer_free(job.weight_buffer);
    ggml_backend_buffer_free(job.chain_buffer);
    ggml_free(job.context);
    ggml_free(job.weight_context);
    return measured;
}

// The defaults and ranges of the parameters.
#include <math.h>

#include "base/error.h"
#include "umap/job.h"

#define MAX_EPOCHS 1000000
#define MAX_NEGATIVE_SAMPLES 1000
#define MAX_FACTOR 1e6

struct lathe_umap_params lathe_umap_default_params(void) {
    return (struct lathe_umap_params){
        .n_neighbors = 15,
        .local_connectivity = 1,
        .set_op_mix_ratio = 1,
        .n_components = 2,
        .min_dist = 0.1F,
        .spread = 1,
        .n_epochs = -1,
        .learning_rate = 1,
        .repulsion_strength = 1,
        .negative_sample_rate = 5,
    };
}

bool lt_check_umap_params(const struct lt_job *job) {
    const struct lathe_umap_params *params = &job->params;
#define FIELD(name) #name, (double)params->name
    const struct {
        const char *name;
        double value, low, high;
    } ranges[] = {
        {FIELD(n_neighbors), 1, LATHE_MAX_NEIGHBORS},
        {FIELD(metric), LATHE_METRIC_EUCLIDEAN, LATHE_METRIC_COSINE},
        {FIELD(search), LATHE_SEARCH_AUTO, LATHE_SEARCH_APPROXIMATE},
        {FIELD(local_connectivity), 0, LATHE_MAX_NEIGHBORS},
        {FIELD(set_op_mix_ratio), 0, 1},
        {FIELD(n_components), 1, LATHE_MAX_COMPONENTS},
        {FIELD(init), LATHE_UMAP_INIT_SPECTRAL, LATHE_UMAP_INIT_GIVEN},
        {FIELD(a), 0, MAX_FACTOR},
        {FIELD(b), 0, MAX_FACTOR},
        {FIELD(n_epochs), -1, MAX_EPOCHS},
        {FIELD(learning_rate), 0, MAX_FACTOR},
        {FIELD(repulsion_strength), 0, MAX_FACTOR},
        {FIELD(negative_sample_rate), 0, MAX_NEGATIVE_SAMPLES},
    };
#undef FIELD
    for (size_t i = 0; i < LT_COUNT(ranges); i++) {
        if (isnan(ranges[i].value) || ranges[i].value < ranges[i].low || ranges[i].value > ranges[i].high) {
            return lt_job_fail(job, "%s is %.7g, and must be from %.7g to %.7g", ranges[i].name, ranges[i].value,
                               ranges[i].low, ranges[i].high);
        }
    }
    if ((params->a == 0) != (params->b == 0)) {
        return lt_job_fail(job, "a is %g and b is %g: give both or neither", params->a, params->b);
    }
    return true;
}

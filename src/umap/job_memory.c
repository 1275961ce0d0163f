// A job's memory is a stack, so that no stage has to clean up after a failure.
#include "base/error.h"
#include "umap/job.h"

static bool reserve_block(struct lt_job *job) {
    return lt_reserve(&job->blocks, &job->block_capacity, job->n_blocks + 1, sizeof *job->blocks);
}

void *lt_job_alloc(struct lt_job *job, int64_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(lt_max(count, 1), size, &bytes)) {
        lt_error("%s: out of memory", job->action);
        return NULL;
    }
    char *base = reserve_block(job) ? lt_alloc_bulk(bytes) : NULL;
    if (base) {
        job->blocks[job->n_blocks++] = (struct lt_job_block){base, NULL};
    }
    return base;
}

void *lt_job_zeros(struct lt_job *job, int64_t count, size_t size) {
    void *memory = lt_job_alloc(job, count, size);
    return memory ? memset(memory, 0, (size_t)count * size) : NULL;
}

void lt_job_release(struct lt_job *job, size_t mark) {
    while (job->n_blocks > mark) {
        const struct lt_job_block *block = &job->blocks[--job->n_blocks];
        if (block->buffer) {
            ggml_backend_buffer_free(block->buffer);
        } else {
            lt_free_bulk(block->base);
        }
    }
}

void lt_job_discard(struct lt_job *job, const void *memory) {
    for (size_t i = 0; i < job->n_blocks; i++) {
        struct lt_job_block *block = &job->blocks[i];
        if (!block->buffer && block->base == memory) {
            lt_free_bulk(block->base);
            block->base = NULL;
        }
    }
}

bool lt_job_on_host(const struct lt_job *job) {
    return job->host == job->backend;
}

void *lt_device_alloc(struct lt_job *job, size_t bytes) {
    if (lt_job_on_host(job)) {
        return lt_job_alloc(job, (int64_t)bytes, 1);
    }
    ggml_backend_buffer_t buffer =
        reserve_block(job) ? ggml_backend_alloc_buffer(job->backend, bytes ? bytes : 1) : NULL;
    if (!buffer) {
        return NULL;
    }
    job->blocks[job->n_blocks++] = (struct lt_job_block){buffer->base, buffer};
    return buffer->base;
}

void *lt_device_twin(struct lt_job *job, const void *host, size_t bytes) {
    return lt_job_on_host(job) || !host ? (void *)host : lt_device_alloc(job, bytes);
}

static ggml_backend_buffer_t buffer_holding(const struct lt_job *job, const void *twin) {
    const struct lt_job_block *block = job->blocks;
    while (!block->buffer || !lt_buffer_holds(block->buffer, twin, 1)) {
        block++;
    }
    return block->buffer;
}

bool lt_device_write(struct lt_job *job, void *twin, const void *host, size_t bytes) {
    if (lt_job_on_host(job) || bytes == 0) {
        return true;
    }
    ggml_backend_buffer_t buffer = buffer_holding(job, twin);
    return buffer->type->methods->write(buffer, twin, host, bytes);
}

bool lt_device_read(struct lt_job *job, const void *twin, void *host, size_t bytes) {
    if (lt_job_on_host(job) || bytes == 0) {
        return true;
    }
    ggml_backend_buffer_t buffer = buffer_holding(job, twin);
    return buffer->type->methods->read(buffer, twin, host, bytes);
}

void *lt_device_copy(struct lt_job *job, const void *host, size_t bytes) {
    void *twin = lt_device_twin(job, host, bytes);
    return twin && lt_device_write(job, twin, host, bytes) ? twin : NULL;
}

test_that("a tensor keeps its context and buffer alive", {
  x <- local({
    ctx <- ggml_init(no_alloc = TRUE)
    x <- ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 1e5)
    ggml_backend_alloc_ctx_tensors(ctx, ggml_backend_cpu_init())
    ggml_set_f32(x, seq_len(1e5))
    ggml_view_1d(ggml_init(), x, 2, 4)
  })
  gc()
  expect_identical(ggml_get_f32(x), c(2, 3))
})

test_that("what a context held is an error after it was freed or reset", {
  for (end in c(ggml_free, ggml_reset)) {
    ctx <- ggml_init()
    other <- ggml_init()
    x <- ggml_arange(ctx, 0, 4)
    graph <- ggml_build_forward_expand(ctx, x)
    view <- ggml_view_1d(other, x, 2)
    foreign_graph <- ggml_build_forward_expand(other, ggml_neg(other, x))
    end(ctx)
    expect_error(ggml_get_f32(x), "freed or reset")
    expect_error(ggml_relu(other, x), "freed or reset")
    expect_error(ggml_graph_compute(other, graph), "freed or reset")
    expect_error(ggml_graph_compute(other, foreign_graph), "freed or reset")
    expect_error(ggml_get_f32(view), "no storage")
    expect_null(ggml_free(ctx))
  }
})

test_that("contexts that share tensors can be freed in any order", {
  set.seed(1)
  for (round in 1:20) {
    contexts <- replicate(4, ggml_init())
    x <- ggml_arange(contexts[[1]], 0, 4)
    view <- ggml_view_1d(contexts[[2]], x, 3)
    view_of_view <- ggml_view_1d(contexts[[3]], view, 2)
    sum <- ggml_add(contexts[[4]], view_of_view, view_of_view)
    graph <- ggml_build_forward_expand(contexts[[4]], sum)
    order <- sample(3)
    ggml_free(contexts[[order[1]]])
    expect_error(ggml_graph_compute(contexts[[4]], graph), "freed or reset")
    if (order[1] == 1) expect_error(ggml_get_f32(view_of_view), "no storage")
    for (i in sample(c(order[-1], 4))) ggml_free(contexts[[i]])
  }
})

test_on_devices("a freed buffer, allocator or back end is an error to use", function(device) {
  backend <- backend_for(device)
  ctx <- ggml_init(no_alloc = TRUE)
  x <- ggml_neg(ctx, ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 4))
  graph <- ggml_build_forward_expand(ctx, x)
  buffer <- ggml_backend_alloc_ctx_tensors(ctx, backend)
  ggml_backend_buffer_free(buffer)
  expect_error(ggml_backend_buffer_get_size(buffer), "freed")
  expect_error(ggml_backend_tensor_get_data(x), "no storage")
  expect_error(ggml_backend_graph_compute(backend, graph), "storage")

  allocator <- ggml_gallocr_new(backend)
  ggml_gallocr_alloc_graph(allocator, graph)
  ggml_gallocr_free(allocator)
  expect_error(ggml_backend_tensor_get_data(x), "no storage")

  scheduler <- ggml_backend_sched_new(list(backend))
  ggml_backend_sched_alloc_graph(scheduler, graph)
  ggml_backend_free(backend)
  expect_error(ggml_backend_graph_compute(backend, graph), "freed")
  expect_error(ggml_backend_sched_graph_compute(scheduler, graph), "freed")
  expect_null(ggml_backend_sched_free(scheduler))
})

test_on_devices("a buffer that reuses freed memory starts afresh", function(device) {
  backend <- backend_for(device)
  allocated <- function(n) {
    ctx <- ggml_init(no_alloc = TRUE)
    list(tensor = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, n), buffer = ggml_backend_alloc_ctx_tensors(ctx, backend))
  }
  first <- allocated(4096)
  ggml_backend_buffer_set_usage(first$buffer, ggml_backend_buffer_usage_weights())
  ggml_backend_buffer_free(first$buffer)
  second <- allocated(3840)
  expect_identical(ggml_backend_buffer_get_usage(second$buffer), ggml_backend_buffer_usage_any())
  expect_identical(ggml_backend_buffer_get_size(second$buffer), 4 * 3840)
  expect_error(ggml_get_f32(first$tensor), "no storage")
})

test_that("a handle of the wrong kind or from disk is an error", {
  ctx <- ggml_init()
  x <- ggml_new_f32(ctx, 1)
  expect_error(ggml_relu(ctx, matrix(1)), "`a` must be a tensor, not an R matrix")
  expect_error(ggml_relu(x, x), "`ctx` must be a context, not a tensor")
  expect_error(ggml_relu(ctx, unserialize(serialize(x, NULL))), "restored from disk")
  expect_error(ggml_used_mem(unserialize(serialize(ctx, NULL))), "restored from disk")
  expect_error(ggml_add(ctx, x, {
    ggml_free(ctx)
    x
  }), "freed")
})

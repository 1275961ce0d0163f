# Times 3x3 convolutions from R vectors to an R vector, with F32 and F16 weights: on the CPU, and on a GPU with plain
# shaders and with cooperative matrices.
# Usage: Rscript convolution.R [SHRINK], where SHRINK divides each image's side.
library(lathe)

shrink <- as.integer(c(commandArgs(trailingOnly = TRUE), 1)[[1]])
shapes <- data.frame(inputs = c(512, 256, 128, 64, 32), outputs = c(512, 512, 256, 128, 64),
                     side = pmax(1, c(32, 64, 128, 256, 256) %/% shrink))

convolve <- function(backend, kernel, image, type) {
  ctx <- ggml_init(no_alloc = TRUE)
  on.exit(ggml_free(ctx))
  a <- ggml_new_tensor(ctx, type, 4, dim(kernel))
  b <- ggml_new_tensor(ctx, GGML_TYPE_F32, 3, dim(image))
  result <- ggml_conv_2d(ctx, a, b, p0 = 1, p1 = 1)
  buffer <- ggml_backend_alloc_ctx_tensors(ctx, backend)
  on.exit(ggml_backend_buffer_free(buffer), add = TRUE)
  ggml_backend_tensor_set_data(a, kernel)
  ggml_backend_tensor_set_data(b, image)
  ggml_backend_graph_compute(backend, ggml_build_forward_expand(ctx, result))
  ggml_backend_tensor_get_data(result)
}

# The median milliseconds, and the error of the first pixel of every channel against double precision.
measure <- function(backend, inputs, outputs, side, type) {
  kernel <- array(rnorm(9 * inputs * outputs), c(3, 3, inputs, outputs))
  image <- array(rnorm(side * side * inputs), c(side, side, inputs))
  first <- matrix(convolve(backend, kernel, image, type), ncol = outputs)[1, ]
  near <- seq_len(min(2, side))
  exact <- crossprod(matrix(kernel[near + 1, near + 1, , ], ncol = outputs), c(image[near, near, ]))
  times <- replicate(5, {
    start <- ggml_time_us()
    convolve(backend, kernel, image, type)
    ggml_time_us() - start
  })
  sprintf("%.1f (%.0e)", median(times) / 1000, max(abs(first - exact)) / max(abs(exact)))
}

columns <- function(label, backend) {
  types <- c(F32 = GGML_TYPE_F32, F16 = GGML_TYPE_F16)
  times <- lapply(types, function(type) do.call(mapply, c(list(measure, list(backend), type = type), shapes)))
  setNames(times, paste(label, names(types)))
}

ggml_vulkan_status()
table <- columns("CPU", ggml_backend_cpu_init())
if (ggml_vulkan_available()) {
  plain <- ggml_vulkan_init()
  lathe_vulkan_allow_matrices(plain, FALSE)
  table <- c(table, columns("plain", plain))
  if (ggml_vulkan_device_caps()$coopmat_support) table <- c(table, columns("coopmat", ggml_vulkan_init()))
}
cat("Milliseconds (and relative error)\n")
options(width = 160)
print(cbind(shapes, table), row.names = FALSE)

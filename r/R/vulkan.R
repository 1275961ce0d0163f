ggml_vulkan_device_count <- function() .Call(C_bound, "vulkan_device_count", environment())
ggml_vulkan_available <- function() ggml_vulkan_device_count() > 0L

vulkan_device <- function(device) .Call(C_bound, "vulkan_device", environment())
ggml_vulkan_init <- function(device = 0L) ggml_backend_dev_init(vulkan_device(device))
ggml_vulkan_free <- function(backend) ggml_backend_free(backend)
ggml_vulkan_backend_name <- function(backend) ggml_backend_name(backend)
ggml_vulkan_is_backend <- function(backend) .Call(C_bound, "vulkan_is_backend", environment())
ggml_vulkan_device_description <- function(device = 0L) ggml_backend_dev_description(vulkan_device(device))
ggml_vulkan_device_memory <- function(device = 0L) as.list(ggml_backend_dev_memory(vulkan_device(device)))

lathe_vulkan_allow_matrices <- function(backend, allowed) {
  invisible(.Call(C_bound, "vulkan_allow_matrices", environment()))
}

ggml_vulkan_device_caps <- function(device = 0L) {
  caps <- .Call(C_bound, "vulkan_device_caps", environment())
  # The library lists no device that lacks subgroup arithmetic, shuffles or votes, and tells no architectures apart.
  c(caps["coopmat_support"], coopmat1_fa_support = caps$coopmat_support,
    caps[c("fp16", "bf16", "integer_dot_product", "subgroup_size", "subgroup_min_size", "subgroup_max_size")],
    subgroup_no_shmem = TRUE, wavefronts_per_simd = 0L, arch = "OTHER", caps[c("coopmat_m", "coopmat_n", "coopmat_k")],
    supports_256_push_constants = caps$max_push_constants_size >= 256L, caps["max_push_constants_size"],
    subgroup_shuffle = TRUE, subgroup_vote = TRUE)
}

ggml_vulkan_list_devices <- function() {
  indices <- seq_len(ggml_vulkan_device_count()) - 1L
  devices <- lapply(indices, function(index) {
    props <- ggml_backend_dev_get_props(vulkan_device(index))
    list(index = index, name = props$description, free_memory = props$memory_free, total_memory = props$memory_total)
  })
  if (length(devices) > 0L) names(devices) <- paste0("device_", indices)
  devices
}

ggml_vulkan_status <- function() {
  cat("Vulkan: ", if (ggml_vulkan_available()) "AVAILABLE" else "NOT AVAILABLE: ", call_library("vulkan_absence"), "\n",
      sep = "")
  for (device in ggml_vulkan_list_devices()) {
    cat(sprintf("  [%d] %s, %.1f of %.1f GB free\n", device$index, device$name, device$free_memory / 1e9,
                device$total_memory / 1e9))
  }
  invisible(NULL)
}

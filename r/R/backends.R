ggml_backend_cpu_init <- function() .Call(C_bound, "backend_cpu_init", environment())
ggml_backend_cpu_set_n_threads <- function(backend, n_threads) {
  invisible(.Call(C_bound, "backend_cpu_set_n_threads", environment()))
}
ggml_backend_free <- function(backend) invisible(.Call(C_bound, "backend_free", environment()))
ggml_backend_name <- function(backend) .Call(C_bound, "backend_name", environment())
ggml_backend_get_device <- function(backend) .Call(C_bound, "backend_get_device", environment())
ggml_backend_synchronize <- function(backend) invisible(.Call(C_bound, "backend_synchronize", environment()))
ggml_backend_graph_compute <- function(backend, graph) .Call(C_bound, "backend_graph_compute", environment())
ggml_backend_graph_compute_async <- ggml_backend_graph_compute

# Every back end is built in.
ggml_backend_load_all <- function() invisible(NULL)

ggml_backend_dev_init <- function(device, params = NULL) {
  if (!is.null(params)) refuse("no back end takes `params`")
  .Call(C_bound, "backend_dev_init", environment())
}

init_if_found <- function(device, params = NULL) if (!is.null(device)) ggml_backend_dev_init(device, params)
ggml_backend_init_by_name <- function(name, params = NULL) init_if_found(ggml_backend_dev_by_name(name), params)
ggml_backend_init_by_type <- function(type, params = NULL) init_if_found(ggml_backend_dev_by_type(type), params)
ggml_backend_init_best <- function() .Call(C_bound, "backend_init_best", environment())

# Devices

ggml_backend_device_type_cpu <- function() 0L
ggml_backend_device_type_gpu <- function() 1L
ggml_backend_device_type_igpu <- function() 2L
ggml_backend_device_type_accel <- function() 3L
ggml_backend_dev_count <- function() .Call(C_bound, "backend_dev_count", environment())
ggml_backend_dev_get <- function(index) .Call(C_bound, "backend_dev_get", environment())
ggml_backend_dev_by_name <- function(name) .Call(C_bound, "backend_dev_by_name", environment())
ggml_backend_dev_by_type <- function(type) .Call(C_bound, "backend_dev_by_type", environment())
ggml_backend_dev_get_props <- function(device) .Call(C_bound, "backend_dev_get_props", environment())
ggml_backend_dev_name <- function(device) ggml_backend_dev_get_props(device)$name
ggml_backend_dev_description <- function(device) ggml_backend_dev_get_props(device)$description
ggml_backend_dev_type <- function(device) ggml_backend_dev_get_props(device)$type
ggml_backend_dev_supports_op <- function(device, op) .Call(C_bound, "backend_dev_supports_op", environment())

ggml_backend_dev_memory <- function(device) {
  props <- ggml_backend_dev_get_props(device)
  c(free = props$memory_free, total = props$memory_total)
}

ggml_backend_reg_count <- function() .Call(C_bound, "backend_reg_count", environment())
ggml_backend_reg_get <- function(index) .Call(C_bound, "backend_reg_get", environment())
ggml_backend_reg_by_name <- function(name) .Call(C_bound, "backend_reg_by_name", environment())
ggml_backend_reg_name <- function(reg) .Call(C_bound, "backend_reg_name", environment())
ggml_backend_reg_dev_count <- function(reg) .Call(C_bound, "backend_reg_dev_count", environment())
ggml_backend_reg_dev_get <- function(reg, index) .Call(C_bound, "backend_reg_dev_get", environment())

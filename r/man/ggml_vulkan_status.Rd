\name{ggml_vulkan_status}
\alias{ggml_vulkan_status}
\alias{ggml_vulkan_device_count}
\alias{ggml_vulkan_available}
\alias{ggml_vulkan_init}
\alias{ggml_vulkan_free}
\alias{ggml_vulkan_backend_name}
\alias{ggml_vulkan_is_backend}
\alias{ggml_vulkan_device_description}
\alias{ggml_vulkan_device_memory}
\alias{ggml_vulkan_device_caps}
\alias{ggml_vulkan_list_devices}
\alias{lathe_vulkan_allow_matrices}
\title{Vulkan Devices}
\description{
\code{ggml_vulkan_available} says whether there is a device to use, and \code{ggml_vulkan_status} prints the devices or
why there is none. A software device is listed only if the environment variable \env{GGML_VK_VISIBLE_DEVICES} names it.
\env{GGML_VK_DISABLE_COOPMAT=1} turns the matrix units off. Both are read once, when devices are first listed.
}
\usage{
ggml_vulkan_device_count()
ggml_vulkan_available()
ggml_vulkan_init(device = 0L)
ggml_vulkan_free(backend)
ggml_vulkan_backend_name(backend)
ggml_vulkan_is_backend(backend)
ggml_vulkan_device_description(device = 0L)
ggml_vulkan_device_memory(device = 0L)
ggml_vulkan_device_caps(device = 0L)
ggml_vulkan_list_devices()
ggml_vulkan_status()
lathe_vulkan_allow_matrices(backend, allowed)
}
\arguments{
  \item{device}{A position from 0.}
  \item{backend}{A back end.}
  \item{allowed}{Whether that back end may use cooperative matrices, as it does from the start.}
}
\value{
\code{ggml_vulkan_init} gives a back end, and \code{ggml_vulkan_device_memory} a list of the bytes \code{free} and
\code{total}. \code{ggml_vulkan_device_caps} gives a list:
\item{coopmat_support, coopmat1_fa_support}{Whether Lathe uses cooperative matrices there.}
\item{coopmat_m, coopmat_n, coopmat_k}{Their shape, or 0.}
\item{fp16, bf16, integer_dot_product}{The arithmetic that shaders may use.}
\item{subgroup_size, subgroup_min_size, subgroup_max_size, subgroup_shuffle, subgroup_vote}{The subgroups' widths and
operations.}
\item{max_push_constants_size, supports_256_push_constants}{The bytes of push constants.}
\item{subgroup_no_shmem, wavefronts_per_simd, arch}{Always \code{TRUE}, 0 and \code{"OTHER"}: Lathe needs subgroup
arithmetic, and tells no architectures apart.}
}
\examples{
ggml_vulkan_status()
if (ggml_vulkan_available()) ggml_vulkan_device_caps()$subgroup_size
}

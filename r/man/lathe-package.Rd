\name{lathe-package}
\alias{lathe-package}
\alias{lathe}
\title{Fast and Precise Tensors}
\description{
Products, convolutions, automatic differentiation, distances and UMAP, in single precision, on the vector units of the
CPU or on any Vulkan GPU.
}
\details{
\tabular{ll}{
Plain matrices \tab \code{\link{ggml_matmul}}, \code{\link{lathe_dist}}, \code{\link{lathe_knn}}, \code{\link{lathe_umap}} \cr
Training \tab \code{\link{ag_tensor}}, \code{\link{backward}}, \code{\link{ag_sequential}}, \code{\link{optimizer_adam}} \cr
Graphs \tab \code{\link{ggml_init}}, \code{\link{ggml_new_tensor}}, \code{\link{ggml_build_forward_expand}} \cr
Devices \tab \code{\link{ggml_vulkan_status}}, \code{\link{ggml_set_n_threads}}, \code{\link{lathe_kernel_counts}}
}
Functions that \pkg{ggmlR} also has take its arguments and give its results. Every failure is an R error, and long work
stops at an interrupt or a time limit. Contexts, buffers and back ends are freed when R collects them; one that was
freed or restored from disk is an error to use.
}
\examples{
ggml_vulkan_status()
lathe_cpu_isa()
}

\name{lathe_kernel_counts}
\alias{lathe_kernel_counts}
\alias{lathe_cpu_isa}
\alias{ggml_set_n_threads}
\alias{ggml_get_n_threads}
\alias{ggml_set_omp_threads}
\alias{ggml_set_seed}
\alias{ggml_time_init}
\alias{ggml_time_us}
\alias{ggml_time_ms}
\alias{ggml_version}
\alias{ggml_is_available}
\title{Threads, Kernels and the Clock}
\description{
\code{lathe_kernel_counts} shows which kernels did the work, and \code{lathe_cpu_isa} which vector units they use.
The thread count applies to \code{ag_} functions, plain matrices and back ends opened afterwards. It starts at the cores
that the process may use, and results do not depend on it. \code{ggml_set_seed} calls \code{\link{set.seed}}.
\code{ggml_version} is that of the ggml interface which Lathe follows.
}
\usage{
lathe_kernel_counts(reset = FALSE)
lathe_cpu_isa()
ggml_set_n_threads(n_threads)
ggml_get_n_threads()
ggml_set_omp_threads(n)
ggml_set_seed(seed)
ggml_time_init()
ggml_time_us()
ggml_time_ms()
ggml_version()
ggml_is_available()
}
\arguments{
  \item{reset}{Whether to set the counts to 0 after reading them.}
  \item{n_threads, n}{The number of threads.}
  \item{seed}{A whole number, or \code{NULL} to do nothing.}
}
\value{
\code{lathe_kernel_counts} gives a vector of runs, with names such as \code{"cpu.conv.winograd"}. The clock gives milli-
or microseconds since an arbitrary moment.
}
\examples{
invisible(ggml_matmul(diag(100), diag(100)))
lathe_kernel_counts()
}

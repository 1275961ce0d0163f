\name{ggml_backend_dev_get}
\alias{ggml_backend_dev_get}
\alias{ggml_backend_device_type_cpu}
\alias{ggml_backend_device_type_gpu}
\alias{ggml_backend_device_type_igpu}
\alias{ggml_backend_device_type_accel}
\alias{ggml_backend_dev_count}
\alias{ggml_backend_dev_by_name}
\alias{ggml_backend_dev_by_type}
\alias{ggml_backend_dev_get_props}
\alias{ggml_backend_dev_name}
\alias{ggml_backend_dev_description}
\alias{ggml_backend_dev_type}
\alias{ggml_backend_dev_supports_op}
\alias{ggml_backend_dev_memory}
\alias{ggml_backend_reg_count}
\alias{ggml_backend_reg_get}
\alias{ggml_backend_reg_by_name}
\alias{ggml_backend_reg_name}
\alias{ggml_backend_reg_dev_count}
\alias{ggml_backend_reg_dev_get}
\title{Devices}
\description{
The devices of this machine, and the families (\code{reg}) that they belong to: \code{"Vulkan"} and \code{"CPU"}.
}
\usage{
ggml_backend_device_type_cpu()
ggml_backend_device_type_gpu()
ggml_backend_device_type_igpu()
ggml_backend_device_type_accel()
ggml_backend_dev_count()
ggml_backend_dev_get(index)
ggml_backend_dev_by_name(name)
ggml_backend_dev_by_type(type)
ggml_backend_dev_get_props(device)
ggml_backend_dev_name(device)
ggml_backend_dev_description(device)
ggml_backend_dev_type(device)
ggml_backend_dev_supports_op(device, op)
ggml_backend_dev_memory(device)
ggml_backend_reg_count()
ggml_backend_reg_get(index)
ggml_backend_reg_by_name(name)
ggml_backend_reg_name(reg)
ggml_backend_reg_dev_count(reg)
ggml_backend_reg_dev_get(reg, index)
}
\arguments{
  \item{index}{A position from 0.}
  \item{name}{A name, in any letter case.}
  \item{type}{What a \code{ggml_backend_device_type_} function gives.}
  \item{device}{A device.}
  \item{reg}{A family.}
  \item{op}{The result of an op.}
}
\value{
A search by name or type gives \code{NULL} if it finds nothing. \code{ggml_backend_dev_memory} gives the bytes
\code{free} and \code{total}. \code{ggml_backend_dev_get_props} gives a list of \code{name}, \code{description},
\code{memory_free}, \code{memory_total}, \code{type}, \code{device_id} and \code{caps}.
}
\examples{
for (i in seq_len(ggml_backend_dev_count()) - 1) {
  print(ggml_backend_dev_description(ggml_backend_dev_get(i)))
}
}

\name{ggml_set_name}
\alias{ggml_set_name}
\alias{ggml_get_name}
\alias{ggml_set_input}
\alias{ggml_set_output}
\alias{ggml_set_param}
\alias{ggml_mul_mat_set_prec}
\alias{ggml_flash_attn_ext_set_prec}
\alias{ggml_soft_max_add_sinks}
\alias{ggml_flash_attn_ext_add_sinks}
\alias{ggml_op_desc}
\alias{ggml_op_name}
\alias{ggml_unary_op_name}
\alias{ggml_get_unary_op}
\title{Names, Flags and Precision}
\description{
A graph allocator places an input before any result, and never reuses an output.

A product or convolution of F32 weights has a relative error below 1e-5 on every device, by whichever method is fastest.
\code{GGML_PREC_F32} asks for plain multiply-adds instead, and with F16 weights keeps the other operand from being
rounded.

A sink is one more score for each head of a softmax or attention node, which takes its share and has no result.
}
\usage{
ggml_get_name(tensor)
ggml_set_name(tensor, name)
ggml_set_input(tensor)
ggml_set_output(tensor)
ggml_set_param(tensor)
ggml_mul_mat_set_prec(node, prec)
ggml_flash_attn_ext_set_prec(node, prec)
ggml_soft_max_add_sinks(node, sinks)
ggml_flash_attn_ext_add_sinks(node, sinks)
ggml_op_desc(tensor)
ggml_op_name(op)
ggml_unary_op_name(op)
ggml_get_unary_op(tensor)
}
\arguments{
  \item{tensor}{A tensor.}
  \item{name}{A string of up to 63 bytes.}
  \item{node}{The result of the op that the function is named after; for \code{ggml_mul_mat_set_prec}, also of a
    convolution.}
  \item{prec}{\code{GGML_PREC_DEFAULT} or \code{GGML_PREC_F32}.}
  \item{sinks}{A tensor with one value for each head.}
  \item{op}{The integer code of an op.}
}
\value{
Setters give their tensor. \code{ggml_get_name} gives \code{NULL} for a tensor without a name.
}
\examples{
ctx <- ggml_init()
a <- ggml_set_name(ggml_new_tensor_2d(ctx, GGML_TYPE_F32, 4, 4), "weights")
product <- ggml_mul_mat(ctx, a, a)
ggml_mul_mat_set_prec(product, GGML_PREC_F32)
ggml_op_desc(product)
}

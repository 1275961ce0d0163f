\name{ggml_conv_2d}
\alias{ggml_conv_2d}
\alias{ggml_conv_2d_direct}
\alias{ggml_conv_2d_sk_p0}
\alias{ggml_conv_2d_s1_ph}
\alias{ggml_conv_1d}
\alias{ggml_conv_1d_ph}
\alias{ggml_im2col}
\alias{ggml_conv_2d_dw}
\alias{ggml_conv_2d_dw_direct}
\alias{ggml_conv_1d_dw}
\alias{ggml_conv_1d_dw_ph}
\alias{ggml_ssm_conv}
\alias{ggml_conv_transpose_1d}
\alias{ggml_conv_transpose_2d_p0}
\alias{ggml_conv_3d}
\alias{ggml_conv_3d_direct}
\alias{ggml_im2col_3d}
\title{Convolutions}
\description{
\tabular{llll}{
\tab Kernel \tab Input \tab Result \cr
\code{conv_1d} \tab [K, IC, OC] \tab [L, IC, N] \tab [OL, OC, N] \cr
\code{conv_2d} \tab [KW, KH, IC, OC] \tab [W, H, IC, N] \tab [OW, OH, OC, N] \cr
\code{conv_3d} \tab [KW, KH, KD, IC * OC] \tab [W, H, D, IC * N] \tab [OW, OH, OD, OC * N] \cr
\code{conv_2d_dw} \tab [KW, KH, 1, C] \tab [W, H, C, N] \tab [OW, OH, C, N] \cr
\code{conv_transpose_2d_p0} \tab [KW, KH, OC, IC] \tab [W, H, IC, N] \tab [OW, OH, OC, N] \cr
\code{ssm_conv} \tab [K, C] \tab [L, C, N] \tab [C, L - K + 1, N]
}
Each picks its own method, so a \code{_direct} form is the same op. \code{_ph} pads by half the kernel, and \code{_sk_p0}
strides by the whole kernel. \code{ggml_im2col} gives the patches that the kernel would meet.
}
\usage{
ggml_conv_2d(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L)
ggml_conv_2d_direct(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L)
ggml_conv_2d_sk_p0(ctx, a, b)
ggml_conv_2d_s1_ph(ctx, a, b)
ggml_conv_1d(ctx, a, b, s0 = 1L, p0 = 0L, d0 = 1L)
ggml_conv_1d_ph(ctx, a, b, s, d)
ggml_im2col(ctx, a, b, s0, s1, p0, p1, d0, d1, is_2D = TRUE, dst_type = GGML_TYPE_F16)
ggml_conv_2d_dw(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L)
ggml_conv_2d_dw_direct(ctx, a, b, s0 = 1L, s1 = 1L, p0 = 0L, p1 = 0L, d0 = 1L, d1 = 1L)
ggml_conv_1d_dw(ctx, a, b, s0 = 1L, p0 = 0L, d0 = 1L)
ggml_conv_1d_dw_ph(ctx, a, b, s0, d0)
ggml_ssm_conv(ctx, sx, c)
ggml_conv_transpose_1d(ctx, a, b, s0 = 1L, p0 = 0L, d0 = 1L)
ggml_conv_transpose_2d_p0(ctx, a, b, stride = 1L)
ggml_conv_3d(ctx, a, b, IC, s0, s1, s2, p0, p1, p2, d0, d1, d2)
ggml_conv_3d_direct(ctx, a, b, s0, s1, s2, p0, p1, p2, d0, d1, d2, n_channels, n_batch,
  n_channels_out)
ggml_im2col_3d(ctx, a, b, IC, s0, s1, s2, p0, p1, p2, d0, d1, d2, dst_type)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a, c}{The kernel.}
  \item{b, sx}{The input.}
  \item{s, s0, s1, s2, stride}{Strides.}
  \item{p0, p1, p2}{The zeros on each side.}
  \item{d, d0, d1, d2}{Dilations.}
  \item{IC, n_channels, n_channels_out, n_batch}{The input's channels, the result's, and the number of items.}
  \item{is_2D}{Whether patches have two axes or one.}
  \item{dst_type}{The type of the patches.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_conv_1d(ctx, ggml_arange(ctx, 1, 3), x)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}

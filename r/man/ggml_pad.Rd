\name{ggml_pad}
\alias{ggml_pad}
\alias{ggml_pad_circular}
\alias{ggml_pad_ext}
\alias{ggml_pad_ext_circular}
\alias{ggml_diag_mask_inf}
\alias{ggml_diag_mask_inf_inplace}
\alias{ggml_diag_mask_zero}
\alias{ggml_diag_mask_zero_inplace}
\alias{ggml_interpolate}
\alias{ggml_upscale}
\alias{ggml_pad_reflect_1d}
\alias{ggml_roll}
\alias{ggml_win_part}
\alias{ggml_win_unpart}
\alias{ggml_diag}
\title{Padding, Masking and Resizing}
\description{
Padding adds zeros, wraps around (\code{_circular}) or mirrors (\code{_reflect}). The masks replace the elements whose
position on axis 0 exceeds that on axis 1 by more than \code{n_past}. \code{ggml_diag} makes a diagonal matrix of a row.
\code{ggml_win_part} cuts [C, W, H] into windows [C, w, w, count], and \code{ggml_win_unpart} joins them.
}
\usage{
ggml_pad(ctx, a, p0 = 0L, p1 = 0L, p2 = 0L, p3 = 0L)
ggml_pad_circular(ctx, a, p0 = 0L, p1 = 0L, p2 = 0L, p3 = 0L)
ggml_pad_ext(ctx, a, lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3)
ggml_pad_ext_circular(ctx, a, lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3)
ggml_diag_mask_inf(ctx, a, n_past)
ggml_diag_mask_inf_inplace(ctx, a, n_past)
ggml_diag_mask_zero(ctx, a, n_past)
ggml_diag_mask_zero_inplace(ctx, a, n_past)
ggml_interpolate(ctx, a, ne0, ne1, ne2, ne3, mode)
ggml_upscale(ctx, a, scale_factor, mode = 0L)
ggml_pad_reflect_1d(ctx, a, p0, p1)
ggml_roll(ctx, a, shift0 = 0L, shift1 = 0L, shift2 = 0L, shift3 = 0L)
ggml_win_part(ctx, a, w)
ggml_win_unpart(ctx, a, w0, h0, w)
ggml_diag(ctx, a)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{a}{A tensor.}
  \item{p0, p1, p2, p3}{The padding after each axis; for \code{ggml_pad_reflect_1d}, before and after axis 0.}
  \item{lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3}{The padding before and after each axis.}
  \item{n_past}{A whole number.}
  \item{ne0, ne1, ne2, ne3, scale_factor}{The new lengths, or their ratio to the old on axes 0 and 1.}
  \item{mode}{A \code{GGML_SCALE_MODE_} constant, plus any \code{GGML_SCALE_FLAG_} constants.}
  \item{shift0, shift1, shift2, shift3}{How far elements move along each axis.}
  \item{w, w0, h0}{The side of a window, and the width and height of the image.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_pad(ctx, x, 2)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}

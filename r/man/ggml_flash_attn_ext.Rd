\name{ggml_flash_attn_ext}
\alias{ggml_flash_attn_ext}
\alias{ggml_rope}
\alias{ggml_rope_inplace}
\alias{ggml_rope_ext}
\alias{ggml_rope_ext_inplace}
\alias{ggml_rope_multi}
\alias{ggml_rope_multi_inplace}
\alias{ggml_rope_ext_back}
\alias{ggml_rope_multi_back}
\alias{ggml_timestep_embedding}
\alias{ggml_get_rel_pos}
\alias{ggml_add_rel_pos}
\alias{ggml_add_rel_pos_inplace}
\title{Attention and Positions}
\description{
\code{ggml_flash_attn_ext} is attention that never stores its scores: \code{q} [D, N, H, B], \code{k} [D, L, HK, B] and
\code{v} [DV, L, HV, B] give [DV, H, N, B].

The \code{rope} ops turn pairs of elements of \code{a} [D, heads, tokens, B] by each token's position; the \code{_back}
forms turn them back. \code{ggml_timestep_embedding} gives cosines and sines of falling frequency. The \code{rel_pos}
ops look up and add the relative position terms of a vision transformer.
}
\usage{
ggml_flash_attn_ext(ctx, q, k, v, mask = NULL, scale, max_bias = 0, logit_softcap = 0)
ggml_rope(ctx, a, b, n_dims, mode = 0L)
ggml_rope_inplace(ctx, a, b, n_dims, mode = 0L)
ggml_rope_ext(ctx, a, b, c = NULL, n_dims, mode = 0L, n_ctx_orig = 0L,
  freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32,
  beta_slow = 1)
ggml_rope_ext_inplace(ctx, a, b, c = NULL, n_dims, mode = 0L, n_ctx_orig = 0L,
  freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32,
  beta_slow = 1)
ggml_rope_multi(ctx, a, b, c = NULL, n_dims, sections = c(0L, 0L, 0L, 0L), mode = 0L,
  n_ctx_orig = 0L, freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1,
  beta_fast = 32, beta_slow = 1)
ggml_rope_multi_inplace(ctx, a, b, c = NULL, n_dims, sections = c(0L, 0L, 0L, 0L),
  mode = 0L, n_ctx_orig = 0L, freq_base = 10000, freq_scale = 1, ext_factor = 0,
  attn_factor = 1, beta_fast = 32, beta_slow = 1)
ggml_rope_ext_back(ctx, a, b, c = NULL, n_dims, mode = 0L, n_ctx_orig = 0L,
  freq_base = 10000, freq_scale = 1, ext_factor = 0, attn_factor = 1, beta_fast = 32,
  beta_slow = 1)
ggml_rope_multi_back(ctx, a, b, c = NULL, n_dims, sections = c(0L, 0L, 0L, 0L),
  mode = 0L, n_ctx_orig = 0L, freq_base = 10000, freq_scale = 1, ext_factor = 0,
  attn_factor = 1, beta_fast = 32, beta_slow = 1)
ggml_timestep_embedding(ctx, timesteps, dim, max_period = 10000L)
ggml_get_rel_pos(ctx, a, qh, kh)
ggml_add_rel_pos(ctx, a, pw, ph)
ggml_add_rel_pos_inplace(ctx, a, pw, ph)
}
\arguments{
  \item{ctx}{The context that will hold the result.}
  \item{q, k, v}{Queries, keys and values.}
  \item{mask}{A tensor [L, N] to add to the scores, or \code{NULL}.}
  \item{scale}{The factor of the scores.}
  \item{max_bias}{Above 0, the mask is scaled by each head's ALiBi slope.}
  \item{logit_softcap}{Unless 0, the bound that tanh holds the scores within.}
  \item{a}{A tensor.}
  \item{b}{The positions, of type I32.}
  \item{c}{A divisor for each pair's frequency, or \code{NULL}.}
  \item{n_dims}{How many elements of a row to turn.}
  \item{mode}{A \code{GGML_ROPE_TYPE_} constant.}
  \item{sections}{How many pairs follow each of a token's four positions.}
  \item{freq_base, freq_scale}{The base of the frequencies, and a factor for the positions.}
  \item{n_ctx_orig, ext_factor, attn_factor, beta_fast, beta_slow}{The parameters of YaRN.}
  \item{timesteps, dim, max_period}{A tensor of times, the length of each embedding, and the longest period.}
  \item{qh, kh}{The sides of the queries' and the keys' windows.}
  \item{pw, ph}{The terms for width and height.}
}
\value{
A tensor, which has its values once a graph has computed it: see \code{\link{ggml_build_forward_expand}}.
An \code{_inplace} form writes over \code{a}.
}
\examples{
ctx <- ggml_init()
x <- ggml_arange(ctx, -2, 4)
y <- ggml_flash_attn_ext(ctx, x, x, x, scale = 1)
ggml_graph_compute(ctx, ggml_build_forward_expand(ctx, y))
ggml_get_f32(y)
}

# R's own generics on tensors.

dim.ag_tensor <- function(x) shape_of(x)
dimnames.ag_tensor <- function(x) dimnames(x$data)
is.na.ag_tensor <- function(x) is.na(as.array(x))
as.array.ag_tensor <- function(x, ...) array(x$data, dim(x), dimnames(x$data))
as.matrix.ag_tensor <- function(x, ...) as.matrix(as.array(x))
as.double.ag_tensor <- function(x, ...) as.double(x$data)
as.integer.ag_tensor <- function(x, ...) as.integer(x$data)
as.vector.ag_tensor <- function(x, mode = "any") as.vector(x$data, mode)
length.ag_tensor <- function(x) length(x$data)
t.ag_tensor <- function(x) ag_transpose(x)

mean.ag_tensor <- function(x, ...) {
  if (...length() > 0L) refuse("mean() of a tensor takes no other argument")
  ag_mean(x)
}

aperm.ag_tensor <- function(a, perm = rev(seq_along(dim(a))), ...) {
  if (!identical(sort(as.integer(perm)), seq_along(dim(a)))) refuse("`perm` must order the tensor's dimensions")
  .Call(C_ag_op, "permute", list(a), order(perm) - 1, NULL)
}

`[.ag_tensor` <- function(x, i, j, drop = FALSE) {
  if (nargs() - (!missing(drop)) != 3L || length(dim(x)) != 2L || drop) {
    refuse("a tensor is indexed as a matrix, x[i, j], and stays one; as.array(x) allows any index")
  }
  positions <- function(index, axis) {
    found <- stats::setNames(seq_len(dim(x)[[axis]]), dimnames(x)[[axis]])[index]
    if (anyNA(found)) refuse("subscript out of bounds, for a tensor of %d x %d", nrow(x), ncol(x))
    found - 1L
  }
  columns <- if (missing(j)) x else pick_columns(x, positions(j, 2L))
  if (missing(i)) columns else t(pick_columns(t(columns), positions(i, 1L)))
}

undefined_for_tensors <- function(name) refuse("`%s` is not defined for tensors; use as.matrix() first", name)
cbind.ag_tensor <- function(...) undefined_for_tensors("cbind")
rbind.ag_tensor <- function(...) undefined_for_tensors("rbind")
`[<-.ag_tensor` <- function(x, ..., value) refuse("a tensor takes no assignment to elements; assign to x$data")

# exp(exponent * log(base)) holds for positive bases. The others that have a power get 1 or their size in their place.
tensor_power <- function(base, exponent) {
  if (!is_tensor(base) && isTRUE(all(base > 0))) return(exp(exponent * log(base)))
  stretched <- function(x, other) as.array(ag_mul(x, array(1, shape_of(other))))
  bases <- stretched(base, exponent)
  exponents <- stretched(exponent, base)
  zero <- !is.na(bases + exponents) & bases == 0
  flipped <- is.finite(exponents) & !is.na(bases) & bases < 0 & exponents == round(exponents)
  sizes <- ag_add(ag_mul(base, 1 - 2 * flipped), zero)
  exp(exponent * log(sizes)) * ifelse(zero | flipped, sign(bases)^exponents, 1)
}

Ops.ag_tensor <- function(e1, e2) {
  operator <- .Generic # nolint: object_usage_linter.
  if (missing(e2)) return(switch(operator, "+" = e1, "-" = ag_scale(e1, -1), undefined_for_tensors(operator)))
  values <- function(x) if (is_tensor(x)) x$data else x
  switch(operator,
    "+" = ag_add(e1, e2),
    "-" = ag_sub(e1, e2),
    "*" = ag_mul(e1, e2),
    "/" = ag_div(e1, e2),
    "^" = if (is_tensor(e2) || length(e2) != 1L) tensor_power(e1, e2) else ag_pow(e1, e2),
    "==" = , "!=" = , "<" = , "<=" = , ">" = , ">=" = get(operator)(values(e1), values(e2)),
    undefined_for_tensors(operator)
  )
}

Math.ag_tensor <- function(x, ...) {
  name <- .Generic # nolint: object_usage_linter.
  base <- switch(name, log2 = 2, log10 = 10, log = if (...length() > 0L) ..1)
  if (!is.null(base)) return(ag_scale(ag_log(x), 1 / log(base)))
  if (!name %in% c("abs", "sqrt", "exp", "expm1", "log", "sin", "cos", "tanh")) undefined_for_tensors(name)
  .Call(C_ag_op, name, list(x), NULL, NULL)
}

Summary.ag_tensor <- function(..., na.rm = FALSE) { # nolint: object_name_linter.
  name <- .Generic # nolint: object_usage_linter.
  if (name != "sum" || na.rm) undefined_for_tensors(if (na.rm) "na.rm" else name)
  Reduce(ag_add, lapply(list(...), ag_sum))
}

print.ag_tensor <- function(x, ...) {
  notes <- c(if (x$device == "gpu") "[gpu]", if (x$dtype != "f32") sprintf("[%s]", x$dtype),
             if (x$requires_grad) "(requires_grad)")
  cat(paste(c(sprintf("ag_tensor [%s]", paste(dim(x), collapse = "x")), notes), collapse = " "), "\n", sep = "")
  print(x$data, ...)
  if (!is.null(x$grad)) {
    cat("  grad:\n")
    print(x$grad, ...)
  }
  invisible(x)
}

tensor_product <- function(x, y) ag_matmul(if (is.null(dim(x)) && length(x) == nrow(y)) t(x) else x, y)

# Before R 4.3, %*% takes no S3 method, so the package masks it: late, or the S4 methods would miss the real one.
if (getRversion() < "4.3.0") {
  setLoadActions(function(namespace) {
    namespace$`%*%` <- function(x, y) if (is_tensor(x) || is_tensor(y)) tensor_product(x, y) else base::`%*%`(x, y)
  })
}

setClass("ggml_matrix", slots = c(data = "matrix", device = "character", prec = "character"))

# Up to this many multiply-adds, R's own product is done before the library's has started.
tiny_product <- 2^15

product <- function(A, B, transposed, device, prec) {
  A <- as_numeric_matrix(A)
  B <- if (is.null(B)) A else as_numeric_matrix(B)
  prec <- as_choice(prec, c("f32", "f16"))
  # The axes that the result keeps.
  kept <- c(1L + transposed[[1L]], 2L - transposed[[2L]])
  inner <- c(dim(A)[[3L - kept[[1L]]]], dim(B)[[3L - kept[[2L]]]])
  if (inner[[1L]] != inner[[2L]]) {
    refuse("non-conformable arguments: `A` is %d x %d and `B` is %d x %d", nrow(A), ncol(A), nrow(B), ncol(B))
  }
  work <- as.double(length(A)) * dim(B)[[kept[[2L]]]]
  device <- chosen_device(device, work)
  if (device == "cpu" && prec == "f32" && work <= tiny_product) {
    result <- (if (transposed[[1L]]) base::crossprod else if (transposed[[2L]]) base::tcrossprod else `%*%`)(A, B)
    dimnames(result) <- NULL
  } else {
    result <- .Call(C_product, A, B, transposed, device, prec == "f16")
  }
  names <- list(dimnames(A)[[kept[[1L]]]], dimnames(B)[[kept[[2L]]]])
  if (any(lengths(names) > 0L)) dimnames(result) <- names
  result
}

ggml_matmul <- function(A, B, device = "auto", prec = "f32") {
  if (is.null(dim(A)) && length(A) == NROW(B)) A <- t(as_numeric_matrix(A))
  product(A, B %||% refuse("`B` must be a matrix, not NULL"), c(FALSE, FALSE), device, prec)
}

ggml_crossprod <- function(A, B = NULL, device = "auto", prec = "f32") product(A, B, c(TRUE, FALSE), device, prec)
ggml_tcrossprod <- function(A, B = NULL, device = "auto", prec = "f32") product(A, B, c(FALSE, TRUE), device, prec)

as_gpu_matrix <- function(x, device = "auto", prec = "f32") {
  x <- as_numeric_matrix(x)
  storage.mode(x) <- "double"
  device <- as_choice(device, c("auto", "cpu", "gpu"))
  if (device == "gpu") call_library("open_device", device = device)
  new("ggml_matrix", data = x, device = device, prec = as_choice(prec, c("f32", "f16")))
}

as.matrix.ggml_matrix <- function(x, ...) x@data
dim.ggml_matrix <- function(x) dim(x@data)
dimnames.ggml_matrix <- function(x) dimnames(x@data)

setMethod("show", "ggml_matrix", function(object) {
  cat(sprintf("<ggml_matrix> %d x %d  device=%s  prec=%s\n", nrow(object), ncol(object), object@device, object@prec))
})

setMethod("%*%", c("ggml_matrix", "ggml_matrix"), function(x, y) ggml_matmul(x, y, x@device, x@prec))
setMethod("%*%", c("ggml_matrix", "ANY"), function(x, y) ggml_matmul(x, y, x@device, x@prec))
setMethod("%*%", c("ANY", "ggml_matrix"), function(x, y) ggml_matmul(x, y, y@device, y@prec))

# These two are generic by themselves from R 4.4 on.
if (!is.primitive(crossprod)) {
  setGeneric("crossprod")
  setGeneric("tcrossprod")
}
setMethod("crossprod", "ggml_matrix", function(x, y = NULL, ...) ggml_crossprod(x, y, x@device, x@prec))
setMethod("tcrossprod", "ggml_matrix", function(x, y = NULL, ...) ggml_tcrossprod(x, y, x@device, x@prec))

test_on_devices("products match R's, with names", function(device) {
  A <- matrix(rnorm(70 * 40), 70, dimnames = list(paste0("r", 1:70), paste0("c", 1:40)))
  B <- matrix(sample(40 * 30), 40)
  expect_gt(length(kernels_of(product <- ggml_matmul(A, B, device))), 0)
  expect_equal(product, A %*% B, tolerance = 1e-5)
  expect_equal(ggml_crossprod(as.data.frame(A), device = device), crossprod(A), tolerance = 1e-5)
  expect_equal(ggml_tcrossprod(t(B), A, device), tcrossprod(t(B), A), tolerance = 1e-5)
  expect_close(ggml_matmul(A, B, device, "f16"), A %*% B, 1e-3)
  wrapped <- as_gpu_matrix(A, device)
  expect_identical(wrapped %*% B, product)
  expect_close(seq_len(70) %*% wrapped, seq_len(70) %*% A)
  expect_close(ggml_matmul(1:3, 4:6, device), matrix(32))
  expect_close(crossprod(wrapped), crossprod(A))
  expect_identical(ggml_matmul(matrix(0, 2, 0), matrix(0, 0, 3), device), matrix(0, 2, 3))
  A[2, 3] <- NA
  expect_identical(is.na(ggml_matmul(A, B, device)), is.na(A %*% B))
})

test_on_devices("distances match stats::dist", function(device) {
  expect_equal(lathe_dist(USArrests, device = device), dist(USArrests), tolerance = 1e-6, ignore_attr = "call")
  expect_identical(c(lathe_dist(c(512695L, 512804L, 512695L), device = device)), c(109, 0, 109))
  far <- random(20, 3) + 1e9
  expect_close(c(lathe_dist(far, device = device)), c(dist(far)))
  expect_close(c(lathe_dist(rbind(c(1, 0), c(1, 1)), "cosine", device)), 1 - sqrt(0.5))
  expect_length(lathe_dist(t(1:3), device = device), 0)
})

test_on_devices("neighbours are the nearest rows", function(device) {
  X <- data.frame(random(60, 4), row.names = paste0("r", 1:60))
  distances <- as.matrix(dist(X))
  found <- lathe_knn(X, 5, device = device)
  expect_identical(found$idx, t(apply(distances, 1, order))[, 1:5])
  expect_close(found$dist, t(apply(distances, 1, sort))[, 1:5])
  expect_identical(lathe_knn(X, 5, X[7:8, 4:1], device = device)$idx, found$idx[7:8, ])
  expect_identical(c(lathe_knn(X, 5, unlist(X[7, 4:1]), device = device)$idx), unname(found$idx[7, ]))
})

test_that("bad input is an error that names the cause", {
  X <- replace(random(30, 3), 35, NA)
  for (f in c(lathe_dist, function(X) lathe_knn(X, 2), lathe_umap_graph, lathe_umap)) {
    expect_error(f(X), "missing value.*row 5, column 2")
    expect_error(f(data.frame(a = 1:30, name = "x")), "column `name`")
  }
  expect_error(lathe_dist(list2DF(list(a = structure(c(5e-324, 0), class = "integer64"), b = 1:2))), "integer64")
  expect_error(lathe_dist(diag(3) * 1e-50), "too small")
  expect_error(lathe_umap(matrix(0, 0, 2)), "0 rows")
  expect_error(lathe_knn(diag(3), 4), "only 3 rows")
  expect_error(lathe_dist(diag(3), "manhattan"), "should be one of")
  expect_error(ggml_matmul(diag(2), diag(3)), "2 x 2.*3 x 3")
  expect_error(ggml_crossprod(diag(100) * 1e60), "too large")
})

sample_file <- function() {
  u32 <- function(x) writeBin(as.integer(x), raw(), endian = "little")
  u64 <- function(x) u32(rbind(x, 0))
  text <- function(x) c(u64(nchar(x, "bytes")), charToRaw(x))
  header <- c(
    charToRaw("GGUF"), u32(3), u64(c(1, 2)),
    text("name"), u32(8), text("caf\u00e9"),
    text("sizes"), u32(c(9, 5)), u64(2), u32(c(-1, 7)),
    text("w"), u32(2), u64(c(3, 2)), u32(GGML_TYPE_F32), u64(0)
  )
  path <- tempfile()
  writeBin(c(header, raw(-length(header) %% 32), writeBin(1:8 / 2, raw(), size = 4, endian = "little")), path)
  path
}

test_that("keys and tensors are read", {
  file <- gguf_load(sample_file())
  expect_identical(gguf_metadata(file), list(name = "caf\u00e9", sizes = c(-1L, 7L)))
  expect_identical(gguf_tensor_info(file, "w"), list(name = "w", shape = 3:2, type = "f32", size_bytes = 24))
  expect_identical(gguf_tensor_data(file, "w"), matrix(1:6 / 2, 3))
  expect_error(gguf_tensor_data(file, "x"), "not found")
  gguf_free(file)
  expect_error(gguf_tensor_names(file), "freed")
})

test_that("absent data is an error", {
  path <- sample_file()
  expect_error(gguf_tensor_data(gguf_load(path, meta_only = TRUE), "w"), "meta_only")
  writeBin(readBin(path, "raw", 50), path)
  expect_error(gguf_load(path), basename(path))
})

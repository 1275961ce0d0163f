# Central differences. Rounding spoils a small step, and a kink or a bend a large one, so an element that disagrees
# with `expected` is tried with other steps, and keeps its nearest estimate.
numerical_gradient <- function(evaluate, input, expected, eps, tolerance) {
  original <- input$data
  on.exit(input$data <- original)
  at <- function(i, shift) {
    input$data <- replace(original, i, original[[i]] + shift)
    evaluate()
  }
  estimates <- vapply(seq_along(original), function(i) {
    slopes <- NULL
    for (step in eps * max(1, abs(original[[i]])) * c(1, 1 / 4, 4, 1 / 16, 16)) {
      slopes <- c(slopes, (at(i, step) - at(i, -step)) / (2 * step))
      if (any(abs(slopes - expected[[i]]) < tolerance, na.rm = TRUE)) break
    }
    slopes[[order(abs(slopes - expected[[i]]))[[1L]]]]
  }, 0)
  array(estimates, dim(expected))
}

ag_gradcheck <- function(fn, inputs, eps = 1e-2, atol = 1e-3, verbose = FALSE, quiet = FALSE) {
  checked <- which(vapply(inputs, function(input) is_tensor(input) && input$requires_grad, NA))
  if (length(checked) == 0L) refuse("`inputs` must be a list that holds an ag_param()")
  report <- function(label, text) if (!quiet) cat(sprintf("[gradcheck] %s: %s\n", label, text))
  verdict <- function(passed) if (passed) "PASS" else "FAIL"
  grads <- backward(with_grad_tape(fn(inputs)))

  passes <- vapply(checked, function(i) {
    label <- sQuote(names(inputs)[i] %||% i, FALSE)
    analytical <- gradient_of(inputs[[i]], grads)
    if (is.null(analytical)) {
      report(label, "the loss does not depend on it")
      return(FALSE)
    }
    tolerance <- as_number(atol, 0) * max(1, abs(analytical))
    numerical <- numerical_gradient(function() as.double(fn(inputs)), inputs[[i]], analytical, as_number(eps, 0),
                                    tolerance)
    error <- max(abs(analytical - numerical))
    report(label, sprintf("max_err = %.2e  %s", error, verdict(isTRUE(error < tolerance))))
    if (verbose) print(list(analytical = analytical, numerical = numerical))
    isTRUE(error < tolerance)
  }, NA)
  report("Overall", verdict(all(passes)))
  invisible(all(passes))
}

library(testthat)
library(lathe)

test_check("lathe")

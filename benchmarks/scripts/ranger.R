# Fits a ranger forest with the job's `parameters`, and scores it on the test rows.

script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "job.R"))
library(ranger)

y <- if (job$classifies) factor(arrays$y) else arrays$y
fit <- function(X, y) do.call(ranger, c(list(x = quote(X), y = quote(y), verbose = FALSE, seed = 1), job$parameters))

figures <- clock(model <- fit(arrays$X, y))
batch <- clock(predicted <- predict(model, arrays$X_test, num.threads = job$threads, verbose = FALSE)$predictions)
figures$batch <- batch$seconds
figures$score <- if (job$classifies) {
  mean(as.numeric(as.character(predicted)) == arrays$y_test)
} else {
  1 - sum((predicted - arrays$y_test)^2) / sum((arrays$y_test - mean(arrays$y_test))^2)
}
figures$trees <- model$num.trees
figures$leaves <- mean(sapply(model$forest$child.nodeIDs, function(tree) sum(tree[[1]] == 0)))
finish(figures)

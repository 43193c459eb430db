# Fits glmnet's lasso path at the job's `penalties`, and gives the mean objective along it.

script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "job.R"))
suppressMessages(library(glmnet))

X <- arrays$X
y <- arrays$y
penalties <- arrays$penalties
invisible(glmnet(X[, 1:10], y))
glmnet.control(fdev = 0, devmax = 1)  # no early end to the path
figures <- clock(model <- glmnet(X, y, lambda = penalties))

spreads <- sqrt(colMeans(sweep(X, 2, colMeans(X))^2))
squares <- colMeans((y - predict(model, X))^2)
figures$objective <- mean(squares / 2 + penalties * Matrix::colSums(abs(model$beta) * spreads))
figures$nonzero <- tail(model$df, 1)
finish(figures)

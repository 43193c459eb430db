# R's generalised linear models, sandwich covariances and lasso paths. generate.R sources this; it also runs alone.
local({
  suppressMessages({library(sandwich); library(glmnet)})
  bundled <- function(name) read.csv(paste0("../../python/sapwood/datasets/data/", name, ".csv.gz"), stringsAsFactors = TRUE)
  # The tests read these from the JSON file. Factors become text, whose levels are then sorted.
  plain <- function(d) as.data.frame(lapply(d, function(x) if (is.factor(x)) factor(as.character(x)) else x))
  stored <- list(
    seizures = plain(MASS::epil[c("y", "trt", "base", "age", "period", "subject")]),
    menarche = with(MASS::menarche, data.frame(age = Age, total = Total, share = Menarche / Total)),
    births = plain(transform(MASS::birthwt, smoke = factor(c("no", "yes")[smoke + 1]), weight = lwt / 100)[c("low", "age", "lwt", "smoke", "ht", "bwt", "weight")]),
    insurance = with(MASS::Insurance, data.frame(district = factor(paste0("d", District)), age = as.integer(Age), holders = Holders, rate = Claims / Holders)))
  tables <- c(stored, list(boston = read.csv("../data/boston.csv"), olive = bundled("olive")))
  families <- list(poisson = poisson(), quasipoisson = quasipoisson(), gamma = Gamma("log"), binomial = binomial(), logistic = binomial())
  exact <- glm.control(epsilon = 1e-15, maxit = 200)

  model <- function(table, family, target, columns, groups, weights = NULL) {
    d <- tables[[table]]
    d$w <- if (is.null(weights)) rep(1, nrow(d)) else d[[weights]]
    formula <- reformulate(columns, target)
    fit <- if (family == "gaussian") lm(formula, d, weights = w) else suppressWarnings({
      # Once more from the optimum, since glm takes its covariance from the step before the last.
      first <- glm(formula, families[[family]], d, weights = w, control = exact)
      glm(formula, families[[family]], d, weights = w, control = exact, start = coef(first))
    })
    s <- coef(summary(fit))
    link <- predict(fit, d[1:4, ], se.fit = TRUE)
    likelihood <- suppressWarnings(c(AIC(fit), BIC(fit)))
    list(table = table, family = family, target = target, columns = I(columns), groups = groups, weights = weights,
         terms = rownames(s), estimate = s[, 1], std_error = s[, 2], statistic = s[, 3], p_value = s[, 4],
         deviance = deviance(fit), null_deviance = fit$null.deviance, dispersion = summary(fit)$dispersion,
         aic = likelihood[1], bic = likelihood[2], link = unname(link$fit), link_error = unname(link$se.fit),
         covariance = lapply(list(classical = vcov(fit), HC1 = vcovHC(fit, "HC1"), HC3 = vcovHC(fit), cluster = vcovCL(fit, d[[groups]])), unname),
         robust_f = if (family == "gaussian") lmtest::waldtest(fit, . ~ 1, vcov = vcovHC(fit))$F[2])
  }

  path <- function(table, family, target, columns, standardize = TRUE, weights = NULL, intercept = TRUE) {
    d <- tables[[table]]
    x <- model.matrix(reformulate(columns), d)[, -1]
    w <- if (is.null(weights)) rep(1, nrow(d)) else d[[weights]]
    y <- if (family == "binomial") cbind(1 - d[[target]], d[[target]]) else d[[target]]
    kind <- switch(family, logistic = "binomial", gamma = Gamma("log"), family)
    run <- function(f, ...) f(x, y, family = kind, weights = w, standardize = standardize, intercept = intercept, control = list(thresh = 1e-18, maxit = 1e8, epsnr = 1e-14, mxitnr = 500), ...)
    whole <- run(glmnet)
    cv <- run(cv.glmnet, lambda = whole$lambda, foldid = (seq_len(nrow(d)) - 1) %% 5 + 1)
    steps <- c(2, 10, 25, 40)
    slopes <- function(step) unname(t(sapply(if (is.list(whole$beta)) whole$beta else list(whole$beta), function(b) b[, step])))
    list(table = table, family = family, target = target, columns = I(columns), standardize = standardize, weights = weights, intercept = intercept,
         l1 = whole$lambda[1:40] * sum(w), deviance_ratio = whole$dev.ratio[1:40], n_nonzero = whole$df[1:40],
         cv_error = cv$cvm[1:40], cv_std_error = cv$cvsd[1:40], one_se = cv$lambda.1se * sum(w), min = cv$lambda.min * sum(w),
         steps = steps - 1, slopes = lapply(steps, slopes))
  }

  houses <- c("crim", "zn", "indus", "chas", "nox", "rm", "age", "dis", "tax", "ptratio", "lstat")
  visits <- c("trt", "base", "age", "period")
  mothers <- c("age", "lwt", "smoke", "ht")
  jsonlite::write_json(list(
    tables = stored,
    models = list(
      least_squares = model("boston", "gaussian", "medv", c("rm", "lstat", "chas"), "tax"),
      weighted = model("births", "gaussian", "bwt", mothers, "age", "weight"),
      logistic = model("births", "logistic", "low", mothers, "age"),
      poisson = model("seizures", "poisson", "y", visits, "subject"),
      quasipoisson = model("seizures", "quasipoisson", "y", visits, "subject"),
      rates = model("insurance", "poisson", "rate", c("district", "age"), "holders", "holders"),
      gamma = model("boston", "gamma", "medv", c("rm", "lstat", "chas"), "tax"),
      weighted_gamma = model("births", "gamma", "bwt", mothers, "age", "weight"),
      binomial = model("menarche", "binomial", "share", "age", "total", "total")),
    paths = list(
      least_squares = path("boston", "gaussian", "medv", houses),
      raw_units = path("boston", "gaussian", "medv", houses, standardize = FALSE),
      weighted = path("births", "gaussian", "bwt", mothers, weights = "weight"),
      no_intercept = path("births", "gaussian", "bwt", c("age", "lwt", "ht"), intercept = FALSE),
      logistic = path("births", "logistic", "low", mothers),
      multinomial = path("olive", "multinomial", "region", c("palmitic", "stearic", "oleic", "linolenic", "arachidic")),
      poisson = path("seizures", "poisson", "y", visits),
      gamma = path("boston", "gamma", "medv", houses))
  ), "regression.json", digits = I(12), auto_unbox = TRUE, na = "null", null = "null", dataframe = "columns")
})

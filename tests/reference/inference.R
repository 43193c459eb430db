# R's further families and links, ANOVA tables, limits, contrasts, marginal means, Satterthwaite's
# degrees of freedom, LDA's scaling, and glmnet's ridge and elastic net. Run it from this folder.
suppressMessages({library(MASS); library(statmod); library(sandwich); library(emmeans); library(glmnet)})
# The tests read these from the JSON file. Factors become text, whose levels are then sorted.
plain <- function(d) as.data.frame(lapply(d, function(x) if (is.factor(x)) factor(as.character(x)) else x))
tables <- lapply(list(
  quine = quine,
  births = transform(birthwt, race = factor(c("p", "q", "r")[race]))[c("low", "age", "lwt", "race", "smoke", "ptl", "bwt")],
  menarche = with(menarche, data.frame(age = Age, total = Total, share = Menarche / Total)),
  insurance = transform(Insurance, District = factor(paste0("d", District)), Age = as.integer(Age))[c("District", "Age", "Holders", "Claims")],
  cars = transform(mtcars, cyl = factor(paste0("c", cyl)), maker = factor(sub(" .*", "", rownames(mtcars))))[c("mpg", "cyl", "wt", "hp", "qsec", "am", "carb", "maker")],
  breaks = warpbreaks, iris = iris), plain)
exact <- glm.control(epsilon = 1e-14, maxit = 500)

fit <- function(table, formula, family = NULL, weights = NULL) {
  d <- tables[[table]]
  arguments <- list(formula = as.formula(formula), data = d, weights = if (!is.null(weights)) d[[weights]])
  if (is.null(family)) return(do.call(lm, arguments))
  if (is.character(family)) return(do.call(glm.nb, c(arguments, list(link = as.name(family), control = glm.control(1e-12, 200)))))
  # Again from the optimum, since glm takes its covariance from the step before the last, and stops on the deviance.
  model <- NULL
  for (round in 1:25) model <- suppressWarnings(do.call(glm, c(arguments, list(family = family, control = exact, start = coef(model), mustart = if (is.null(model) && family$link == "log") rep(mean(d[[all.vars(arguments$formula)[1]]]), nrow(d))))))
  model
}

# `params` are the estimator's.
model <- function(table, formula, family, params, weights = NULL) {
  m <- fit(table, formula, family, weights)
  s <- coef(summary(m))
  link <- predict(m, tables[[table]][1:4, ], se.fit = TRUE)
  has_likelihood <- !grepl("quasi|Tweedie", family(m)$family)
  list(table = table, formula = formula, params = params, weights = weights, terms = rownames(s),
       estimate = s[, 1], std_error = s[, 2], p_value = s[, 4], deviance = deviance(m), null_deviance = m$null.deviance,
       dispersion = summary(m)$dispersion, aic = if (has_likelihood) AIC(m), theta = m$theta, theta_std_error = m$SE.theta,
       link = unname(link$fit), link_error = unname(link$se.fit), mean = unname(fitted(m)[1:4]),
       HC3 = unname(sqrt(diag(vcovHC(m)))), studentized = unname(rstudent(m)[1:12]))
}
glm_params <- function(family, ...) list(family = family, ...)
days <- "Days ~ Eth + Sex + Age"
models <- list(
  negative_binomial = model("quine", days, "log", glm_params("negative_binomial")),
  negative_binomial_sqrt = model("quine", days, "sqrt", glm_params("negative_binomial", link = "sqrt")),
  tweedie = model("quine", days, tweedie(1.5, 0), glm_params("tweedie")),
  tweedie_weighted = model("insurance", "Claims ~ District + Age", tweedie(1.2, 0), glm_params("tweedie", power = 1.2), "Holders"),
  inverse_gaussian = model("cars", "mpg ~ wt + cyl", tweedie(3, -2), glm_params("tweedie", power = 3, link = "1/mu^2")),
  log_gaussian = model("cars", "mpg ~ wt + cyl", tweedie(0, 0), glm_params("tweedie", power = 0)),
  quasibinomial = model("menarche", "share ~ age", quasibinomial(), glm_params("quasibinomial"), "total"),
  shares = model("menarche", "share ~ age", quasibinomial(), glm_params("quasibinomial")),
  probit = model("menarche", "share ~ age", binomial("probit"), glm_params("binomial", link = "probit"), "total"),
  cloglog = model("births", "low ~ lwt + race + smoke", binomial("cloglog"), glm_params("binomial", link = "cloglog")),
  cauchit = model("births", "low ~ lwt + race + smoke", binomial("cauchit"), glm_params("binomial", link = "cauchit")),
  relative_risk = model("births", "low ~ race + smoke", binomial("log"), glm_params("binomial", link = "log")),
  poisson_identity = model("breaks", "breaks ~ wool + tension", poisson("identity"), glm_params("poisson", link = "identity")),
  poisson_sqrt = model("breaks", "breaks ~ wool + tension", quasipoisson("sqrt"), glm_params("quasipoisson", link = "sqrt")),
  gamma_inverse = model("cars", "mpg ~ wt + cyl", Gamma(), glm_params("gamma", link = "inverse")),
  gamma_identity = model("cars", "mpg ~ 0 + wt + cyl", Gamma("identity"), glm_params("gamma", link = "identity")),
  exposure = model("insurance", "Claims ~ District + Age + offset(log(Holders))", poisson(), glm_params("poisson")))

analysis <- function(table, formulas, family, params, hypotheses, by) {
  fits <- lapply(formulas, function(formula) fit(table, formula, family))
  m <- fits[[length(fits)]]
  is_lm <- is.null(family)
  is_free <- is_lm || summary(m)$dispersion != 1
  test <- if (is_free) "F" else "Chisq"
  columns <- function(table, ...) lapply(list(...), function(pattern) I(table[[grep(pattern, names(table))[1]]]))
  several <- do.call(anova, c(fits, if (!is.character(family)) list(test = test)))
  sequential <- suppressWarnings(if (is_lm) anova(m) else anova(m, test = test)[-1, ])
  # Finer steps than R's own, whose limits are interpolated.
  limits <- if (is_lm) confint(m, level = 0.9) else suppressWarnings(confint(profile(m, del = 0.1, maxsteps = 60), level = 0.9))
  aic <- drop1(m)$AIC
  joint <- car::linearHypothesis(m, hypotheses, test = test)
  # Versions of emmeans differ in whether they average an exposure or its logarithm.
  means <- as.data.frame(emmeans(m, by, offset = if (!is.null(m$offset)) log(mean(exp(m$offset))), data = tables[[table]], df = if (is_free) df.residual(m) else Inf))
  list(table = table, formulas = formulas, params = params, hypotheses = hypotheses, by = by,
       several = columns(several, df = "^ *[Dd]f$", p_value = "^Pr"),
       sequential = columns(sequential, df = "^Df", gain = "^Sum Sq|^Deviance", p_value = "^Pr"),
       aic_change = if (!is.null(aic)) I(aic[-1] - aic[1]), profile = unname(limits),
       contrast = as.vector(attr(joint, "value")), contrast_error = unname(sqrt(diag(attr(joint, "vcov")))), joint = joint[2, ncol(joint)],
       means = list(level = means[[1]], estimate = means$emmean, std_error = means$SE, conf_low = means[[5]], conf_high = means[[6]]),
       studentized = unname(rstudent(m)[1:12]))
}
counts <- c("Days ~ Eth", "Days ~ Eth + Age", "Days ~ Eth * Age + Sex")
ages <- c("AgeF1 - AgeF2", "2 * SexM + EthN = 0.5")
analyses <- suppressMessages(list(
  linear = analysis("cars", c("mpg ~ wt", "mpg ~ poly(wt, 2) + am", "mpg ~ cyl + poly(wt, 2) + am + log(hp)"), NULL, list(family = "gaussian"), c("cylc6 - cylc8", "am = 1"), "cyl"),
  logistic = analysis("births", c("low ~ 1", "low ~ lwt", "low ~ lwt + race + smoke"), binomial(), list(family = "logistic"), c("raceq = racer", "(Intercept) + 100 * lwt"), "race"),
  probit = analysis("births", c("low ~ lwt", "low ~ lwt + race + smoke"), binomial("probit"), glm_params("binomial", link = "probit"), c("raceq = racer", "smoke"), "smoke"),
  poisson = analysis("insurance", c("Claims ~ offset(log(Holders))", "Claims ~ District + Age + offset(log(Holders))"), poisson(), glm_params("poisson"), c("Districtd2 - Districtd3", "Age"), "District"),
  quasipoisson = analysis("quine", counts, quasipoisson(), glm_params("quasipoisson"), ages, "Age"),
  negative_binomial = analysis("quine", counts, "log", glm_params("negative_binomial"), ages, "Eth")))

# One row has ptl = 3, so that coefficient is infinite.
separated <- coef(summary(suppressWarnings(glm(low ~ age + lwt + smoke + factor(ptl), binomial, tables$births, control = glm.control(1e-12, 100)))))

satterthwaite <- function(formula, groups, type) {
  d <- tables$cars
  m <- lm(as.formula(formula), d)
  found <- clubSandwich::coef_test(m, type, cluster = if (is.null(groups)) seq_len(nrow(d)) else d[[groups]], test = "Satterthwaite")
  list(formula = formula, groups = groups, covariance = if (!is.null(groups)) "cluster" else if (type == "CR3") "HC3" else "HC1", std_error = found$SE, df = found$df_Satt)
}
few <- list(satterthwaite("mpg ~ wt + hp", "carb", "CR1S"), satterthwaite("mpg ~ cyl + wt + hp", "maker", "CR1S"),
            satterthwaite("mpg ~ wt + hp + carb", NULL, "CR1S"), satterthwaite("mpg ~ wt + I(carb > 4)", NULL, "CR3"))

path <- function(table, target, columns, family, alpha, factors = NULL) {
  d <- tables[[table]]
  x <- model.matrix(reformulate(columns), d)[, -1]
  arguments <- list(x, d[[target]], family = if (family == "logistic") "binomial" else family, alpha = alpha, thresh = 1e-20, maxit = 1e8,
                    penalty.factor = if (is.null(factors)) rep(1, ncol(x)) else factors)
  whole <- do.call(glmnet, arguments)
  cv <- do.call(cv.glmnet, c(arguments, list(lambda = whole$lambda, foldid = (seq_len(nrow(d)) - 1) %% 5 + 1)))
  steps <- c(5, 20, 40)
  list(table = table, target = target, columns = columns, family = family, l1_ratio = alpha, penalty_factor = factors, lambda = whole$lambda[1:40],
       steps = steps - 1, slopes = unname(t(as.matrix(whole$beta[, steps]))), cv_error = cv$cvm[1:40], one_se = cv$index[2] - 1)
}
engine <- c("cyl", "wt", "hp", "qsec", "am")
mothers <- c("age", "lwt", "race", "smoke")
paths <- list(ridge = path("cars", "mpg", engine, "gaussian", 0), net = path("cars", "mpg", engine, "gaussian", 0.3),
              factors = path("cars", "mpg", engine, "gaussian", 0.6, c(1, 1, 0, 2, 0.5, 3)),
              logistic_ridge = path("births", "low", mothers, "logistic", 0),
              logistic_factors = path("births", "low", mothers, "logistic", 1, c(1, 2, 1, 1, 0)),
              poisson_net = path("quine", "Days", c("Eth", "Sex", "Age"), "poisson", 0.5))

jsonlite::write_json(list(
  tables = tables, models = models, analyses = analyses, few_clusters = few, paths = paths,
  separated = list(estimate = unname(separated[1:6, 1]), std_error = unname(separated[1:6, 2])),
  lda_scaling = unname(lda(Species ~ ., tables$iris)$scaling)
), "inference.json", digits = I(12), auto_unbox = TRUE, na = "null", null = "null", dataframe = "columns")

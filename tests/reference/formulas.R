# R's design matrices, tests and diagnostics for formulas. generate.R sources this; it also runs alone.
local({
  library(splines)
  wages <- read.csv("../../python/sapwood/datasets/data/wages.csv.gz", stringsAsFactors = TRUE)
  wages$senior <- wages$age > 50
  wages$`years in school` <- wages$education
  # Rows past both ends of the training range, where bases extrapolate.
  new <- transform(wages[c(3, 60, 200, match("sales", wages$occupation), 500), ], education = c(12, 8, 16, 18, 13), experience = c(0.5, 7.25, 30, 58, 70), age = c(10, 30, 41.5, 64, 90))
  new$`years in school` <- new$education
  insurance <- MASS::Insurance
  insurance[c("Group", "Age")] <- lapply(insurance[c("Group", "Age")], function(x) factor(as.integer(x)))

  design <- function(text) {
    # sapwood's factor() takes `ref`, and its term is named as it is written.
    factor <- function(x, ref = NULL) if (is.null(ref)) base::factor(x) else relevel(base::factor(x), as.character(ref))
    formula <- as.formula(text, env = environment())
    fit <- lm(formula, wages)
    list(formula = text, terms = I(names(coef(fit))), estimate = I(unname(coef(fit))),
         predictions = unname(suppressWarnings(predict(fit, new))))
  }
  written <- c(
    "log(wage) ~ education * gender + poly(experience, 2)",
    "wage ~ 1",
    "wage ~ . - age - `years in school`",
    "wage ~ 0 + gender + sector",
    "wage ~ education + sector - 1",
    "wage ~ gender:sector",
    "wage ~ 0 + gender:sector",
    "wage ~ education:gender",
    "wage ~ gender/education",
    "wage ~ gender/sector",
    "wage ~ (gender + union + education)^2",
    "wage ~ (gender + union + married)^3 - gender:union",
    "wage ~ union:gender + education + gender",
    "wage ~ (education + age):(gender + region)",
    "sqrt(wage) ~ log1p(experience) + exp(-age/10) + I(education^2) + I((age - 18)/2 * education)",
    "I(wage/age) ~ `years in school` * senior",
    "wage ~ age * I(age >= 40) + I((experience > 10) * (experience - 10)) + I(occupation == \"sales\")",
    "log(wage) ~ ns(experience, df = 4) + ns(age, 1)",
    "log(wage) ~ ns(experience, knots = c(5, 20), Boundary.knots = c(1, 50)) * gender",
    "log(wage) ~ poly(age, 5) + poly(experience, 2, raw = TRUE):union",
    "log(wage) ~ poly(age, 2) * poly(education, 2)",
    "log(wage) ~ factor(education) + factor(occupation, ref = \"sales\")",
    "log(wage) ~ factor(education, ref = 12) + offset(log(age)) + offset(experience/100)"
  )
  # Random formulas try the order and coding of terms where nobody would think to.
  set.seed(1)
  random_side <- function(depth) {
    if (depth == 0 || runif(1) < 0.15) return(sample(c("gender", "region", "married", "education", "age"), 1))
    text <- paste(random_side(depth - 1), sample(c("+", "+", "*", ":", "/"), 1), random_side(depth - 1))
    sample(c(text, sprintf("(%s)", text), sprintf("(%s)^2", text)), 1, prob = c(5, 4, 1))
  }
  random <- replicate(40, paste("wage ~", random_side(3), sample(c("", "", "- 1", "- gender", "- region:married"), 1)))
  coding <- function(text) list(formula = text, terms = I(colnames(model.matrix(as.formula(text), wages))))

  analysis <- function(kind, small, large, data, test, weights = NULL) {
    data$w <- if (is.null(weights)) 1 else data[[weights]]
    fit <- function(text) {
      formula <- as.formula(text, env = environment())
      if (kind == "linear") return(lm(formula, data, weights = w))
      family <- switch(kind, logistic = , binomial = binomial(), gamma = Gamma("log"), get(kind)())
      glm(formula, family, data, weights = w, control = glm.control(1e-14, 100))
    }
    model <- fit(large)
    compared <- anova(fit(small), model, test = test)[2, ]
    dropped <- drop1(model, test = test)[-1, ]
    if (test == "F" && kind != "linear") {
      # drop1 estimates the dispersion from the deviance, and anova, like sapwood, from Pearson's residuals.
      dropped[["F value"]] <- (dropped$Deviance - deviance(model)) / dropped$Df / summary(model)$dispersion
      dropped[["Pr(>F)"]] <- pf(dropped[["F value"]], dropped$Df, model$df.residual, lower.tail = FALSE)
    }
    # The last two columns are the statistic and its p-value, except in anova's chi-squared test.
    statistic <- function(table) if (ncol(table) == 5 && "Resid. Df" %in% names(table)) table$Deviance else table[[ncol(table) - 1]]
    tests <- function(table) list(df = I(table$Df), statistic = I(statistic(table)), p_value = I(table[[ncol(table)]]))
    # The generalised inflation of Fox and Monette (1992), from the correlations of the estimates.
    correlation <- cov2cor(vcov(model)[-1, -1])
    assign <- attr(model.matrix(model), "assign")[-1]
    inflation <- sapply(unique(assign), function(term) {
      own <- assign == term
      det(correlation[own, own, drop = FALSE]) * det(correlation[!own, !own, drop = FALSE]) / det(correlation)
    })
    rows <- 1:12
    list(kind = kind, small = small, large = large, weights = if (is.null(weights)) NA else weights,
         anova = tests(compared), drop1 = c(list(term = I(rownames(dropped))), tests(dropped)),
         vif = inflation,
         diagnostics = lapply(list(
           fitted = fitted(model), residual = residuals(model), std_residual = rstandard(model),
           leverage = hatvalues(model), cooks_distance = cooks.distance(model)), function(x) unname(x[rows])))
  }
  claims <- "Claims ~ District + offset(log(Holders))"
  analyses <- list(
    analysis("linear", "log(wage) ~ education", "log(wage) ~ education * gender + poly(experience, 2) + occupation", wages, "F"),
    analysis("linear", "wage ~ 1", "wage ~ education + ns(age, 3) + sector", wages, "F", "age"),
    analysis("logistic", "union ~ gender", "union ~ gender + log(wage) * married + occupation", wages, "Chisq"),
    analysis("gamma", "wage ~ education", "wage ~ education + sector + poly(age, 2)", wages, "F"),
    analysis("poisson", claims, paste(claims, "+ Group + Age"), insurance, "Chisq"),
    analysis("quasipoisson", claims, paste(claims, "+ Group + Age"), insurance, "F"),
    analysis("binomial", "I(Claims/Holders) ~ Age", "I(Claims/Holders) ~ Age + Group", insurance, "Chisq", "Holders")
  )
  multinomial <- function(formula) deviance(nnet::multinom(formula, wages, trace = FALSE, reltol = 1e-14, maxit = 1000))
  jsonlite::write_json(list(
    designs = lapply(written, design), codings = lapply(random, coding), analyses = analyses, new = as.list(new),
    multinomial_gender_statistic = multinomial(sector ~ education) - multinomial(sector ~ education + gender),
    insurance = as.list(insurance)
  ), "formulas.json", digits = NA, auto_unbox = TRUE, na = "null")
})

# R's fits for the functions and operators of formulas. generate.R sources this; it also runs alone.
local({
  library(splines)
  wages <- read.csv("../../python/sapwood/datasets/data/wages.csv.gz", stringsAsFactors = TRUE)
  wages$senior <- wages$age > 50
  rows <- seq(1, nrow(wages), by = 60)
  # These lie past the ends of the training range, where bases extrapolate.
  new <- transform(wages[c(3, 60, 200, 500), ], experience = c(0.5, 7.25, 58, 70), age = c(10, 41.5, 64, 90))

  answer <- function(text, data = wages, extrapolates = FALSE) {
    fit <- lm(as.formula(text), data)
    found <- list(formula = text, terms = I(names(coef(fit))), estimate = I(unname(coef(fit))),
                  fitted = unname(fitted(fit)[rows]))
    if (extrapolates) found$predictions <- unname(suppressWarnings(predict(fit, new)))
    found
  }
  # R keeps what these learn, so its predictions for new rows can be compared too.
  kept <- c(
    "wage ~ scale(age) * gender + scale(experience, scale = FALSE)",
    "wage ~ scale(log(age), center = FALSE) + scale(experience, center = 10, scale = 4)",
    "wage ~ bs(age) + bs(education, degree = 1)",
    "wage ~ bs(age, df = 6) * gender",
    "wage ~ splines::bs(age, knots = c(30, 45), degree = 2)",
    "wage ~ 0 + bs(experience, df = 5, intercept = TRUE, Boundary.knots = c(-1, 60))",
    "log(wage, 2) ~ log(age, base = 3) + log10(education) + log2(experience + 1)",
    "wage ~ abs(age - 40) + sin(2 * pi * age/12) + cos(2 * pi * age/12)",
    "wage ~ pmin(age, 40) + pmax(experience - 10, 0, education)",
    "wage ~ ifelse(experience > 0, log(experience), 0) + ifelse(age > 40, \"older\", \"younger\")",
    "wage ~ age + (age > 40) + age:(education >= 12)",
    "wage ~ age > 40 & gender == \"male\"",
    "wage ~ (senior | education < 10) + I(!senior & (union != \"yes\" | age < 25)) + !married == \"yes\"",
    "wage ~ I(occupation %in% c(\"sales\", \"office\")) + I(education %in% 12:14)",
    "wage ~ gender + sector %in% gender",
    "wage ~ I(age%%10) + I(age%/%10) + floor(experience/7) + ceiling(education/5) + round(age/8)",
    "wage ~ cut(age, c(-Inf, 30, 45, Inf)) + cut(experience, c(0, 10, Inf), right = FALSE)",
    "wage ~ I(age/1e+05) + I(age^2 * 1e-04)"
  )
  others <- c(
    "wage ~ as.factor(education) + as.numeric(occupation) + as.numeric(senior)",
    "wage ~ factor(age > 40) + factor(senior) + as.numeric(factor(education))",
    "wage ~ factor(sector, levels = c(\"other\", \"manufacturing\", \"construction\"))",
    "wage ~ factor(age > 40, levels = c(TRUE, FALSE), labels = c(\"old\", \"young\"))",
    "wage ~ factor(pmin(pmax(education, 11), 13), levels = 13:11, labels = c(\"more\", \"same\", \"more\"))",
    "wage ~ relevel(occupation, ref = \"sales\") + relevel(factor(education), \"12\")",
    "wage ~ 0 + relevel(sector, 3)",
    "wage ~ ordered(occupation) * gender",
    "wage ~ 0 + ordered(sector) + as.ordered(education)",
    "wage ~ ordered(sector, levels = c(\"other\", \"unused\", \"construction\", \"manufacturing\"))",
    "wage ~ I(ordered(sector) > \"construction\") + I(as.numeric(gender) == as.numeric(union))",
    "wage ~ interaction(gender, sector) + interaction(union, age > 40, sep = \"/\")",
    "wage ~ cut(age, 4) + cut(experience * 1000, 3, dig.lab = 2)",
    "wage ~ cut(age, c(18, 30, 64), include.lowest = TRUE) + cut(education, 3, labels = FALSE)",
    "wage ~ cut(age, c(18, 30.55, 64), right = FALSE, include.lowest = TRUE)",
    "wage ~ cut(age, 3, labels = c(\"young\", \"middle\", \"old\"), ordered_result = TRUE)",
    "wage ~ cut(age, quantile(age), include.lowest = TRUE) + ns(experience, knots = quantile(experience, 1:2/3))",
    "wage ~ I(age - mean(age)) * gender + I((education - median(education))^2)",
    "wage ~ I((age - min(age))/(max(age) - min(age))) + I(education/sd(education)) + poly(scale(experience), 2)",
    "wage ~ ifelse(age > median(age), education, 0) + factor(experience > mean(experience, na.rm = TRUE))",
    "scale(wage) ~ scale(education) + scale(age)",
    "wage ~ age + gender - .",
    "wage ~ age + log(education) - .",
    "wage ~ 0 + age:union + gender:union"
  )

  # With no intercept, the coding of factors has most room to go astray.
  set.seed(2)
  parts <- c("gender", "sector", "union", "age", "education", "(age > 40)", "ordered(region)")
  term <- function() paste(sample(parts, sample(3, 1, prob = c(1, 4, 2))), collapse = ":")
  random <- replicate(40, paste("wage ~ 0 +", paste(replicate(sample(2:4, 1), term()), collapse = " + ")))
  coding <- function(text) list(formula = text, terms = I(colnames(model.matrix(as.formula(text), wages))))

  summed_up <- function(fit) {
    table <- summary(fit)$coefficients
    list(estimate = unname(table[, 1]), std_error = unname(table[, 2]), deviance = deviance(fit), aic = AIC(fit))
  }
  menarche <- MASS::menarche
  counts <- glm(cbind(Menarche, Total - Menarche) ~ Age, binomial(), menarche, control = glm.control(1e-14, 100))

  gappy <- wages
  at <- seq_len(nrow(wages)) - 1
  gappy$wage[at %% 17 == 3] <- NA
  gappy$age[at %% 11 == 5] <- NA
  gappy$sector[at %% 13 == 0] <- NA
  gappy$region[at %% 2 == 0] <- NA
  dropping <- lm(log(wage) ~ age * gender + sector, gappy, weights = education)

  jsonlite::write_json(list(
    rows = rows - 1, new = as.list(new),
    fits = c(lapply(kept, answer, extrapolates = TRUE), lapply(others, answer)), codings = lapply(random, coding),
    menarche = as.list(menarche), counts = summed_up(counts),
    dropping = c(summed_up(dropping), list(n_dropped = length(dropping$na.action),
                 cooks_distance = unname(cooks.distance(dropping)[1:10]), f = drop1(dropping, test = "F")[["F value"]][-1]))
  ), "formula_functions.json", digits = NA, auto_unbox = TRUE, na = "null")
})

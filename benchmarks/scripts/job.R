# The R side of harness.run_script.

job <- jsonlite::fromJSON(commandArgs(trailingOnly = TRUE)[1])

arrays <- lapply(job$arrays, function(array) {
  values <- readBin(array$path, "double", prod(array$shape))
  if (length(array$shape) == 1) return(values)
  matrix(values, array$shape[1], dimnames = list(NULL, paste0("x", seq_len(array$shape[2]))))
})

# The figures of evaluating `work`, which R passes unevaluated.
clock <- function(work) {
  cat("started\n")
  flush(stdout())
  spent <- system.time(work)
  cat("stopped\n")
  flush(stdout())
  seconds <- max(spent[["elapsed"]], 0.001)  # R counts in milliseconds
  list(seconds = seconds, busy_threads = (spent[["user.self"]] + spent[["sys.self"]]) / seconds)
}

finish <- function(figures) cat(jsonlite::toJSON(figures, auto_unbox = TRUE, digits = NA), "\n")

# What each folder of the crate may import, for `ast-grep scan --rule`. Any may use `runtime` and the
# files at the crate's root. `any_model` and `model_file` lie above all, and have no rule.
id: runtime
files: ["**/sapwood/src/runtime/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(data|input|predictor|training|splitting|growing|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: data
files: ["**/sapwood/src/data/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(input|predictor|training|splitting|growing|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: input
files: ["**/sapwood/src/input/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(predictor|training|splitting|growing|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: predictor
files: ["**/sapwood/src/predictor/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(input|training|splitting|growing|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: training
files: ["**/sapwood/src/training/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(input|predictor|splitting|growing|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: splitting
files: ["**/sapwood/src/splitting/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(input|growing|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: growing
files: ["**/sapwood/src/growing/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(input|tree|forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: tree
files: ["**/sapwood/src/tree/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(forest|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: forest
files: ["**/sapwood/src/forest/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(tree|boosting|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: boosting
files: ["**/sapwood/src/boosting/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(training|splitting|growing|tree|forest|algebra|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: algebra
files: ["**/sapwood/src/algebra/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(predictor|training|splitting|growing|tree|forest|boosting|formula|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: formula
files: ["**/sapwood/src/formula/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(predictor|training|splitting|growing|tree|forest|boosting|linear|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: linear
files: ["**/sapwood/src/linear/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(predictor|training|splitting|growing|tree|forest|boosting|generative|neighbors|any_model|model_file|Model|Calibrated)$
---
id: generative
files: ["**/sapwood/src/generative/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(predictor|training|splitting|growing|tree|forest|boosting|formula|linear|neighbors|any_model|model_file|Model|Calibrated)$
---
id: neighbors
files: ["**/sapwood/src/neighbors/**"]
language: rust
severity: error
message: Imports run one way
rule: { pattern: "crate::$FOLDER" }
constraints:
  FOLDER:
    regex: ^(predictor|training|splitting|growing|tree|forest|boosting|formula|linear|generative|any_model|model_file|Model|Calibrated)$

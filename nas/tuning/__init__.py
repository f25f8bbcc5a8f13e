"""The search over recipes: Optuna's study, sampler, pruner and storage, and where trials run."""

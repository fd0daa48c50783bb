"""The constants of `auto`. None has a unit. They were chosen on the design suites of benchmarks/accuracy."""

# Weights: log w = EVIDENCE log p(runs) / sqrt(n) - RECORD log e^2 - CERTAINTY log v(u) - GATE log remoteness(u)
EVIDENCE = 2.0
SCALAR_RECORD = 0.5
FIELD_RECORD = 2.0
CERTAINTY = 0.5
GATE = 2.0
LEAST_WEIGHT = 0.02
RETUNED_RUNS = 50
USELESS = 0.9
PRIOR_RUNS = 3
OVERFIT = 4
SCATTER = 1
PASSED = 1
SEEN = 1
FREEDOM = 8
GOOD_ENOUGH = 0.05
FORM_RECORD = 4
NETWORK_HANDICAP = 1.2
NETWORK_RECORD = 1.5
NETWORK_SCATTER = 1
NETWORK_SEEN = 0.6
TRIAL_STEPS = 800
FINAL_STEPS = 2500
FADE = 0.5

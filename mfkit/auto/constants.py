"""The constants of `auto`, each with its reason. docs/mathematics.md has the equations that they stand in.

None has a unit. They were chosen on the wide suites of benchmarks/accuracy, never on the sealed ones. The widths of the
kernels' priors stand beside those kernels.
"""

# ---- Which links are fitted

#: A cheap source is left out if its emulator leaves this share of its variance unexplained: it could only add noise.
USELESS = 0.9
#: But it stays if the distances between shared runs correlate this well with the target's, as fresh runs then help.
ALIKE = 0.7
#: Fewer runs than this have one sign too often by chance to suggest a logarithm.
FEWEST_FOR_LOGARITHM = 5
#: A function of each input alone is tried on up to this many inputs, and needs this many runs for each.
MOST_ADDED, RUNS_PER_ADDED = 12, 4
#: A point is outside a source's range above this remoteness, which is one margin beyond its runs.
OUTSIDE = 2.0
#: A cheap scalar gets an anchored link if more than this share of its runs lie outside the target's range.
BEYOND = 0.1
#: It gets the other links only if it covers this many of the target's runs, or half. Else they fit its extrapolation.
FEWEST_SHARED = 6
#: Before any run is seen, an anchored link expects a discrepancy of this share of the cheap source's spread.
EXPECTED_DISCREPANCY = 0.2

# ---- How links are weighed

#: A scalar link's log evidence counts this many times over the root of the runs. In full it would pick one link,
#: although none is the truth.
EVIDENCE = 2.0
#: A link's weight falls with this power of its squared held-out error. A field's error is a mean over many modes, and
#: so says more than a scalar's.
SCALAR_RECORD, FIELD_RECORD = 0.5, 2.0
#: Up to this many runs, a field's parameters fit them so closely that they are searched again for each fold.
RETUNED_RUNS = 50
#: A link with less than this share of the best weight is not worth its time at prediction.
LEAST_WEIGHT = 0.02
#: An emulator is asked by every link, so it keeps fewer of its own.
LEAST_EMULATOR_WEIGHT = 0.2
#: At a query, a weight falls with this power of the link's variance,
CERTAINTY = 0.6
#: which counts as at least this share of its usual variance. Else the weights would ripple at each run.
VARIANCE_FLOOR = 0.01
#: Outside the target's range, a weight also falls with this power of the remoteness from the link's sources.
GATE = 4.0
#: The least log weight from a link's record, inside the target's range and far outside, where no run has checked it.
LOWEST_INSIDE, LOWEST_OUTSIDE = -20.0, -4.0
#: The log odds that an anchored link gains where only its source has runs.
ANCHOR_ODDS = 3.0

# ---- Error bars

#: The size of the errors is shrunk toward what the GPs expect, as if that had been seen on this many runs.
PRIOR_RUNS = 3
#: Held-out runs helped to choose the links and their weights, so new runs have a variance that is larger by about this,
FIELD_OPTIMISM, SCALAR_OPTIMISM = 1.1, 1.3
#: and by 1 + FITTED_RUNS / n where the parameters were not searched again.
FITTED_RUNS = 4
#: The links' disagreement is measured with their weights to this power, since the weights are themselves unsure.
FLATTENING = 0.5
#: Errors have the tails of a Student t with this many degrees of freedom: a few queries carry most of the error.
FREEDOM = 5

# ---- Fields that the links do not fit closely

#: Below this held-out error, as a share of the spread, nothing more is tried. A network is rarely that good.
GOOD_ENOUGH = 0.05
#: Amplitude times shape must be better by this factor to tie, as more of it was fitted to the same runs.
SCALED_HANDICAP = 1.1
#: The weight of each of those two forms falls with this power of its squared error. One usually suits far better.
FORM_RECORD = 4
#: A form or a network with less weight than this is dropped.
LEAST_SHARE = 0.1
#: A field is cut off this many standard deviations beyond its predicted extremes, so a true peak is seldom cut.
BOUND_MARGIN = 3.0

# ---- The network

#: Its hidden layers, and its learning rate. It is small enough to train in seconds in numpy.
HIDDEN, RATE = (48,) * 5, 7e-3
#: A step draws this many (run, node) pairs, with so many runs at each node.
PAIRS, RUNS_PER_NODE = 384, 4
#: This share of an error that all runs have at a node is forgiven, as the GP on top takes it away.
FORGIVEN = 0.9
#: A network is also tried on the difference from a cheap field, if that is less than this share of the spread.
SMALL_DIFFERENCE = 0.3
#: That one must be better by this factor, as it learns nothing from the cheap runs and a few runs can flatter it.
DIFFERENCE_HANDICAP = 1.2
#: Steps without a quarter of the runs, to judge it; and then the least and most with all, for 100 runs.
TRIAL_STEPS, FEWEST_STEPS, FINAL_STEPS = 800, 300, 2500
#: With more runs and steps its error falls by about this factor from the trial's.
NETWORK_GAIN = 1.3
#: Its odds fall with this power of its squared error, which rests on a few runs only.
NETWORK_RECORD = 1.5
#: The error bar holds this share of the gap between network and links, and this share of the links' own variance.
NETWORK_GAP, LINKS_VARIANCE = 0.5, 0.3
#: It also holds the network's held-out errors, cut off at this many times their median. Larger ones lie at sharp
#: features, which are elsewhere at a new query.
RIPPLE = 2.0

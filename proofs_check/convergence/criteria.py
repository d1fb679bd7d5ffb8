"""Every constant that decides a verdict, with its reason."""

FALSE_ALARM = 5e-5
"""The nominal chance that any entry of one check misses its interval. A ledger of a hundred checks
then fails by chance for one seed in 200."""

USEFUL_RESOLUTION = 0.1
"""The widest interval that confirms, relative to the claim, or to the form's terms if the claim and
the limit are zero. It pins the first digit. Gaussian checks are some 100,000 times finer."""

AIMED_RESOLUTION = 5e-6
"""Relative to a limit that is not zero. A Gaussian check that falls short of it is drawn again with
more replications, within a few seconds, so that a slip of 0.01% in a tenth of it still shows."""

SETTLED_RATE = 0.25
"""A form has settled if its spread falls like p to minus this power, or faster. It is halfway
between the 1/2 of a form that converges and the 0 of one that does not."""

STEADY_ARGUMENT = 0.25
"""The largest relative spread of a denominator, or of a function's argument. Beyond it a form can
rest on a plateau that is not its limit. A pure noise term has a relative spread of 0.75 or more."""

NEXT_TERM_MARGIN = 2.0
"""The measured 1/p^2 term of a bias is allowed this many times over, for the terms after it."""

THRESHOLD_UNITS = 2.0
GAP_UNITS = 3.0
"""How far a spike must be from its threshold, and from its neighbours, in units of its own
fluctuation. Any closer, its eigenvector mixes with others and the bias is no series in 1/p."""

TIED_GAP = 1e-9
"""Pooled outliers this close, relatively, mix at every p. The sum of their projectors settles as
early as any other. A single one never does, which its spread shows."""

FEWEST_CLASS_ROWS = 8
"""Below this, rounding a class size changes its ratio by over 6%."""

FLOAT_PRECISION = 1e-15
"""A few roundings. It is multiplied by the condition number of the true covariances."""

MEAN_PRECISION = 1e-12
"""What the arithmetic on scalars, and their mean over thousands of replications, may lose."""

SMALLEST = 1e-300
"""Below this, floats lose digits, so values count as equal."""

EIGENVECTOR_PRECISION = 1e-10
"""Of the reduced and the dense sampler. The lazy one has the tolerance of its iterations."""

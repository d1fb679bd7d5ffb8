"""The scikit-learn classifiers, with a splitter, a screener and plots to go with them.

This folder holds the public classes and the types that the stages share. `base` takes the
library's own classifiers through the same stages, of which only the third differs between them:

| stage | result | where |
|---|---|---|
| read the arguments | `Labels` | `features`, `labels` |
| clean and scale the rows | `Study` | `preparation/` |
| choose a direction | `ChosenDirection` | `transfer` and `ridge/`, or `paper` and `spiked/` |
| place and calibrate it | `Calibration` | `calibration/` |

`RuleClassifier`, in `rule`, shares only the first stage. It runs a user's rule with `written/`.
"""

"""The spiked covariance of `TLDAO` and `TLDAE` on real rows, and its held-out estimates."""

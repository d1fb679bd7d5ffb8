"""`predict` classifies `new_rows`, and `shift` checks that they are like the training rows."""

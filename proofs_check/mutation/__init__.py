"""Evidence that the checks can fail: simulation must refute an error in any term of a formula."""

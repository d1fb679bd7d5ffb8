"""The direction of `TransferLDA`: ridge directions, their held-out estimates and their weights."""

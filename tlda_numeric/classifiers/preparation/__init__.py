"""From the rows that a user gives to clean, scaled domains: the first half of every fit."""

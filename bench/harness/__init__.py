"""The sections of bench/run, and what they share."""

"""Gymnasium environments for the homeService dialogue POMDP."""

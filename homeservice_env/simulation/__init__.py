"""Synthetic speakers with dysarthria, and the recognisers that hear them."""

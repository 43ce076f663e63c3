"""Results as tables, charts and a web page."""

"""The plug-in contract (`agents.contract`) and the built-in agents (`agents.catalogue`)."""

"""Files to checked tables. Nothing here fits a model."""
